"""How a campaign reads, wherever it is shown."""

from typing import NamedTuple

from oddwire.records.campaigns import Campaign, Membership, Step

MOST_REASONS = 4


class Told(NamedTuple):
    number: int
    step: Step
    reasons: list[str]


def told(campaign: Campaign, most: int, start: int = 0) -> list[Told]:
    """Give a stretch of the steps. A reason names the earlier step by its number, or its id if that is not shown."""
    steps = [*enumerate(campaign.steps[start : start + most], start + 1)]
    names = {step.id: f"step {number:,}" for number, step in steps}

    def reasons(step: Step) -> list[str]:
        lines = [*dict.fromkeys(f"after {names.get(link.earlier, link.earlier)}: {link.reason}" for link in step.links)]
        return (
            lines if len(lines) <= MOST_REASONS + 1 else [*lines[:MOST_REASONS], f"{len(lines) - MOST_REASONS:,} more"]
        )

    return [Told(number, step, reasons(step)) for number, step in steps]


def place_in_words(place: Membership, *, with_reason: bool) -> str:
    reason = f"; after {place.links[0].earlier}: {place.links[0].reason}" if with_reason and place.links else ""
    return f"step {place.step:,} of {place.step_count:,}{f' since {place.id}' * (place.step > 1)}{reason}"
