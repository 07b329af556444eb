"""What the site has learnt, one lesson for each `learn`. A lesson that is rolled back is kept, but no longer counts."""

from datetime import UTC, datetime
from sqlite3 import Connection

import polars as pl

from oddwire.baseline.fitting import Lesson
from oddwire.baseline.observing import Observations
from oddwire.errors import OddwireError
from oddwire.records.learning import LessonNote
from oddwire.site.documents import packed, restored, stored, unpacked


class Lessons:
    def __init__(self, database: Connection) -> None:
        self._database = database

    def notes(self) -> tuple[LessonNote, ...]:
        query = "SELECT number, counts, learnt, first_seen, last_seen FROM lessons ORDER BY number"
        return tuple(
            LessonNote(number, bool(counts), *(datetime.fromtimestamp(time, UTC) for time in times))
            for number, counts, *times in self._database.execute(query)
        )

    def remembered(self, hours: int, before: datetime | None = None) -> list[Lesson]:
        """Read the lessons that count, but none that is older than the latest so many observed hours."""
        lessons, windows = [], set[datetime]()
        query = "SELECT number, last_seen, hours, habits FROM lessons WHERE counts ORDER BY last_seen DESC"
        for number, last_seen, *tables in self._database.execute(query):
            if sum(window.timestamp() > last_seen for window in windows) >= hours:
                break
            findings = self._database.execute(
                "SELECT document, activity FROM lesson_findings WHERE lesson = ?", [number]
            )
            lesson = Lesson(Observations(*map(unpacked, tables)), tuple(restored(*row) for row in findings))
            lessons.append(_cut_short(lesson, before) if before else lesson)
            windows.update(lessons[-1].seen.hours["window"].unique())
        return lessons

    def add(self, lesson: Lesson) -> None:
        windows = lesson.seen.hours["window"].sort()
        times = (time.timestamp() for time in (datetime.now(UTC), windows[0], windows[-1]))
        row = (*times, packed(lesson.seen.hours), packed(lesson.seen.habits))
        number = self._database.execute("INSERT INTO lessons VALUES (NULL, 1, ?, ?, ?, ?, ?)", row).lastrowid
        findings = [(number, *stored(finding)) for finding in lesson.findings]
        self._database.executemany("INSERT INTO lesson_findings VALUES (?, ?, ?)", findings)
        self._database.execute("INSERT INTO baselines SELECT ?, number FROM lessons WHERE counts", [number])

    def roll_back(self, number: int) -> None:
        """Count the lessons that counted just after that one was learnt. With 0, none."""
        if number and number not in {note.number for note in self.notes()}:
            raise OddwireError(f"the site has no baseline {number}; oddwire status lists them")
        members = "SELECT lesson FROM baselines WHERE number = ?"
        self._database.execute(f"UPDATE lessons SET counts = number IN ({members})", [number])


def _cut_short(lesson: Lesson, end: datetime) -> Lesson:
    last = pl.when(pl.col("last") < end).then("last").otherwise("first")
    habits = lesson.seen.habits.filter(pl.col("first") < end).with_columns(last=last)
    seen = Observations(lesson.seen.hours.filter(pl.col("window") < end), habits)
    return Lesson(seen, tuple(finding for finding in lesson.findings if finding.first_seen < end))
