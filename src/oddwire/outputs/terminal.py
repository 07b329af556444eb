"""Incidents and inspections for people to read."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, Group, NewLine, RenderableType, RenderResult
from rich.padding import Padding
from rich.segment import Segment
from rich.style import Style
from rich.table import Table
from rich.text import Text

from oddwire.errors import printable
from oddwire.outputs.campaigns import place_in_words, told
from oddwire.outputs.changes import change_lines
from oddwire.outputs.phrases import account, next_step, parties, period
from oddwire.outputs.promises import how_odd, kept_promise
from oddwire.records.campaigns import Campaign
from oddwire.records.incidents import Incident, Scan
from oddwire.records.inspection import Inspection
from oddwire.records.sensor import News, Update
from oddwire.records.severity import Severity
from oddwire.records.techniques import titled
from oddwire.records.wording import counted

MOST_CONTEXT = 10  # low and info incidents; JSON has them all
MOST_ALSO = 4
MOST_CAMPAIGNS, MOST_STEPS = 10, 12
INDENT, DIM = 2, Style(dim=True)
BLANK = NewLine()
COLOURS = {Severity.HIGH: "red", Severity.MEDIUM: "yellow", Severity.LOW: "cyan", Severity.INFO: "blue"}


def print_parts(*parts: RenderableType) -> None:
    """Wrap lines only for a terminal, and leave no padding at their ends."""
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(Group(*parts))
    print("\n".join(line.rstrip(" ") for line in captured.get().splitlines()))


@dataclass(frozen=True)
class Labelled:
    """Texts that wrap beside their labels. Rich's own table takes milliseconds, and there may be thousands."""

    rows: Sequence[tuple[str, str]]
    indent: int = 0
    gap: int = 2

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        margin = max((cell_len(label) for label, _ in self.rows), default=0) + self.gap
        room = max(options.max_width - self.indent - margin, 1)
        for label, raw in self.rows:
            fits = cell_len(text := printable(raw)) <= room
            lines = [text] if fits else [line.plain for line in Text(text).wrap(console, room, overflow="fold")]
            for head, line in zip_longest([label], lines, fillvalue=""):
                yield Segment(" " * self.indent + set_cell_size(head, margin), DIM if head else None)
                yield Segment(f"{line}\n")


def _told(summary: str, details: Sequence[tuple[str, str]]) -> Group:
    return Group(Labelled([("", summary)], INDENT, gap=0), Labelled(details, INDENT))


def _heading(incident: Incident) -> Text:
    severity = (incident.severity.upper(), f"bold {COLOURS[incident.severity]}")
    when = (period(incident.first_seen, incident.last_seen), "dim")
    return Text.assemble(severity, "  ", (incident.kind, "bold"), "  ", printable(parties(incident)), "  ", when)


def _ruling(incident: Incident) -> str | None:
    if not (verdict := incident.verdict):
        return None
    beyond = "; it does not cover all of this" * any(one.precedent != verdict.word for one in incident.findings)
    return f"{'a related incident, ' * (verdict.incident != incident.id)}{verdict}{beyond}"


def _incident(incident: Incident, scan: Scan | None = None) -> Group:
    lead, *others = incident.findings
    also = [*dict.fromkeys(finding.summary for finding in others)]
    if len(also) > MOST_ALSO + 1:
        also[MOST_ALSO:] = [f"{len(also) - MOST_ALSO:,} more findings; --format json has them all"]
    details = [
        *(("Also", summary) for summary in also),
        ("Usual here", lead.usual),
        ("How odd", how_odd(incident)),
        ("Verdict", _ruling(incident)),
        ("Campaign", incident.campaign and place_in_words(incident.campaign, with_reason=not scan)),
        ("Could be", lead.could_be),
        ("ATT&CK", incident.technique and titled(incident.technique)),
        ("Incident", f"{incident.id}, {counted(incident.flow_count, 'flow')}"),
        ("Next", next_step(incident, scan) if scan and incident.severity.is_alert else None),
    ]
    return Group(_heading(incident), _told(incident.summary, [(label, text) for label, text in details if text]), BLANK)


def _campaign(campaign: Campaign) -> Group:
    steps = Table.grid(padding=(0, 2))
    steps.add_column(justify="right", style="dim", no_wrap=True)
    steps.add_column(overflow="fold")
    for number, step, reasons in told(campaign, MOST_STEPS):
        when = (f"{step.first_seen:%Y-%m-%d %H:%M}  {step.id}", "dim")
        steps.add_row(str(number), Text.assemble((step.kind, f"bold {COLOURS[step.severity]}"), "  ", when))
        steps.add_row("", Text(printable(step.summary)))
        for reason in reasons:
            steps.add_row("", Text(f"↳ {printable(reason)}", "dim"))
    if (untold := len(campaign.steps) - MOST_STEPS) > 0:
        steps.add_row("", Text(f"and {untold:,} more; --format json has them all", "dim"))
    heading = Text.assemble(("CAMPAIGN", f"bold {COLOURS[campaign.severity]}"), "  ", (campaign.summary, "bold"))
    return Group(heading, Padding.indent(steps, INDENT), "")


def _verdict(scan: Scan) -> tuple[list[Group], str, list[tuple[str, str]]]:
    """Return the incidents that are shown, how many there are, and a note on the rest."""
    alerts = len(scan.alerts)
    verdict = counted(alerts, "alert") if alerts else "No alerts"
    if lesser := len(scan) - alerts:
        verdict += f" and {counted(lesser, 'lesser incident')}"
    untold = {"lesser ones": lesser - MOST_CONTEXT, "more campaigns": len(scan.campaigns) - MOST_CAMPAIGNS}
    rest = [
        ("Not shown", f"{count:,} {what}; --format json has them all") for what, count in untold.items() if count > 0
    ]
    shown = [_incident(incident, scan) for incident in scan[: alerts + MOST_CONTEXT]]
    return [*shown, *map(_campaign, scan.campaigns[:MOST_CAMPAIGNS])], verdict, rest


def print_headings(incidents: Sequence[Incident]) -> None:
    if incidents:
        print_parts(*(Text.assemble(f"  {incident.id}  ", _heading(incident)) for incident in incidents))


def print_update(update: Update) -> None:
    """Only a new alert is told in full."""
    incident = update.incident
    if update.news is News.NEW and incident.severity.is_alert:
        print_parts(_incident(incident))
    else:
        body: list[RenderableType] = [] if update.news is News.WITHDRAWN else [_told(incident.summary, ())]
        if incident.campaign:
            place = place_in_words(incident.campaign, with_reason=True)
            body.append(Labelled([("Campaign", place)], INDENT))
        print_parts(Text.assemble((f"{update.news} {incident.id}  ", "dim"), _heading(incident)), *body, "")


def print_proposal(incident: Incident, reason: str) -> None:
    body = _told(incident.summary, [("Why ask", reason), ("Could be", incident.findings[0].could_be)])
    print_parts(Text.assemble(f"{incident.id}  ", _heading(incident)), body, "")


def _surroundings(inspection: Inspection) -> list[tuple[str, str]]:
    home = ", ".join(inspection.home_networks) or "none found"
    return [("Home", home), *(("Cannot see", spot) for spot in inspection.blind_spots)]


def print_scan(scan: Scan) -> None:
    read, (shown, verdict, rest) = scan.inspection, _verdict(scan)
    verdict += "." if scan.from_site else f" in {counted(read.flows, 'flow')} from {counted(read.records, 'record')}."
    notes = [*_surroundings(read), *(kept_promise(scan.promise) if scan.promise else ())]
    notes += change_lines(scan.changes, scan.changes)
    if read.unusable:
        notes.append(("Skipped", f"{counted(read.unusable, 'record')}; oddwire inspect says why"))
    if scan.allowed:
        notes.append(("Allowed", f"{counted(len(scan.allowed), 'incident')}; oddwire history --allowed shows them"))
    if not (read.tables or scan.from_site):
        verdict = f"Nothing to scan in {counted(read.records, 'record')}."
    print_parts(*shown, Text(verdict, "bold"), Labelled([*notes, *rest]))


def print_inspection(read: Inspection) -> None:
    print_parts(Labelled([*account(read), *_surroundings(read)]))
