"""The routes of the queue, of one incident, and of what an analyst says about it."""

from typing import Annotated

from fastapi import APIRouter, Query

from oddwire.api.sites import add_entries, entries_for, remove_entries
from oddwire.api.verdicts import label, unlabel
from oddwire.console import models
from oddwire.console.models import MOST_ROWS
from oddwire.console.views import OpenDesk, drawing, heading, story
from oddwire.outputs.report import plots_of
from oddwire.records.allowances import Allowance
from oddwire.site.history.reader import History
from oddwire.site.listing import Filter, state_of

routes = APIRouter()


@routes.get("/version")
def version(desk: OpenDesk) -> models.Version:
    """Cheap enough to ask several times a second."""
    return models.Version(version=desk.version())


@routes.get("/incidents")
def queue(desk: OpenDesk, wanted: Annotated[models.Wanted, Query()]) -> models.Queue:
    filters = wanted.model_dump(exclude={"order", "offset", "limit"})
    page, version = desk.page(Filter(**filters), wanted.order, wanted.offset, wanted.limit)
    incidents = [heading(*row) for row in page.cards]
    return models.Queue(version=version, total=page.total, incidents=incidents, counts=page.counts)


@routes.get("/incidents/{id}")
def incident(desk: OpenDesk, id: str) -> models.Story:
    """Any id that was ever issued will do, or enough of its start."""
    return story(desk, id)


@routes.get("/incidents/{id}/pictures")
def pictures(desk: OpenDesk, id: str) -> list[models.Picture]:
    shown, _ = desk.shown(id)
    with drawing:
        return [models.Picture(kind=kind, title=plot.title, url=plot.url) for kind, plot in plots_of(shown)]


@routes.get("/incidents/{id}/flows")
def flows(desk: OpenDesk, id: str) -> models.Flows:
    rows = History(desk.site).of_incident(desk.shown(id)[0], MOST_ROWS + 1)
    return models.Flows.model_validate({"flows": rows.head(MOST_ROWS).to_dicts(), "more": len(rows) > MOST_ROWS})


@routes.put("/incidents/{id}/verdict")
def give_verdict(desk: OpenDesk, id: str, given: models.NewVerdict) -> models.Story:
    """From then on, its like follows."""
    label(desk.site.folder, id, given.verdict)
    return story(desk, id)


@routes.delete("/incidents/{id}/verdict")
def undo_verdict(desk: OpenDesk, id: str) -> models.Story:
    """An earlier one then stands again."""
    unlabel(desk.site.folder, id)
    return story(desk, id)


@routes.post("/incidents/{id}/allow")
def allow(desk: OpenDesk, id: str, given: models.NewAllowance) -> models.Allowed:
    """Add the narrowest entries that hide it to the allow-list."""
    before, wanted = desk.in_sight(), entries_for(desk.found(id), given.reason, given.expires)
    new = wanted if given.dry_run else add_entries(desk.site, wanted)
    entries = [*map(models.Entry.model_validate, new)]
    return models.Allowed(entries=entries, texts=[*map(str, new)], hidden=len(before - desk.in_sight()))


@routes.post("/allowances/remove", status_code=204)
def disallow(desk: OpenDesk, given: models.Entries) -> None:
    remove_entries(desk.site, [Allowance(**entry.model_dump()) for entry in given.entries])


@routes.get("/proposals")
def proposals(desk: OpenDesk, count: Annotated[int, Query(ge=1, le=MOST_ROWS)] = 10) -> list[models.Proposal]:
    """The incidents that are most worth a verdict."""
    return [
        models.Proposal(incident=heading(card, state_of(card)), reason=reason) for card, reason in desk.proposals(count)
    ]
