"""The routes of the site's promise and its sensor."""

from fastapi import APIRouter

from oddwire.console import models
from oddwire.console.views import OpenDesk, lines
from oddwire.outputs.changes import change_lines
from oddwire.outputs.promises import site_status
from oddwire.records.checkup import checkup
from oddwire.site.health import last_health

routes = APIRouter()


@routes.get("/sensor")
def sensor(desk: OpenDesk) -> models.Sensor:
    result = checkup(last_health(desk.site))
    return models.Sensor(health=result.sensor, running=result.running, problems=[*result.faults])


@routes.get("/promise")
def promise(desk: OpenDesk) -> models.Promise:
    """After a verdict the baseline is fitted again first."""
    status, watching = desk.status(), sensor(desk)
    return models.Promise(
        status=status,
        lines=lines(site_status(status)),
        drift=lines(change_lines(status.changes, status.changes)),
        sensor=watching,
        blind_spots=[*watching.health.blind_spots] if watching.health else [],
    )
