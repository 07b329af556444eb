"""Detectors that judge the course of a host's hours, where the anomaly scorer judges each hour alone."""

from collections.abc import Iterable

from oddwire.baseline.courses import odd_path, odd_rhythm
from oddwire.records.incidents import Finding
from oddwire.records.policy import detector_names

COURSES = {course.kind: course for course in (odd_path.COURSE, odd_rhythm.COURSE)}


def courses_among(detectors: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in detector_names(detectors) if name in COURSES)


def without_courses(findings: Iterable[Finding]) -> list[Finding]:
    """A baseline scores these itself, against the learnt days rather than the input's own."""
    return [finding for finding in findings if finding.kind not in COURSES]
