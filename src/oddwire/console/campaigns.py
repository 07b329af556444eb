"""The routes of the campaigns."""

from typing import Annotated

from fastapi import APIRouter, Query

from oddwire.console import models
from oddwire.console.models import MOST_ROWS
from oddwire.console.views import OpenDesk
from oddwire.outputs.campaigns import told
from oddwire.records.campaigns import Campaign

MOST_STEPS = 12

routes = APIRouter()


@routes.get("/campaigns")
def campaigns(
    desk: OpenDesk, offset: Annotated[int, Query(ge=0)] = 0, limit: Annotated[int, Query(ge=0, le=MOST_ROWS)] = 20
) -> models.Campaigns:
    """The worst first, and among those the latest, each with its first steps."""
    every = desk.campaigns()
    return models.Campaigns(campaigns=[*map(_campaign, every[offset : offset + limit])], total=len(every))


@routes.get("/incidents/{id}/campaign")
def campaign(desk: OpenDesk, id: str) -> models.Campaign | None:
    """With the steps around this incident. Null if it is part of none."""
    if not (found := desk.place_of(id)):
        return None
    whole, place = found
    return _campaign(whole, max(min(place - MOST_STEPS // 2, len(whole.steps) - MOST_STEPS), 0))


def _campaign(whole: Campaign, start: int = 0) -> models.Campaign:
    steps = [
        models.Step(**vars(step), number=number, reasons=reasons)
        for number, step, reasons in told(whole, MOST_STEPS, start)
    ]
    return models.Campaign.model_validate(vars(whole) | {"steps": steps, "step_count": len(whole.steps)})
