"""What Oddwire raises and warns with. Each message is one line, written for the user."""

from collections.abc import Collection


class OddwireError(Exception):
    """The job could not be done."""


class NotFoundError(OddwireError):
    """What was named is not there."""


class OddwireWarning(UserWarning):
    """The job was done, but the result is less than the whole truth."""


def require_choice(name: str, what: str, choices: Collection[str]) -> None:
    if name not in choices:
        raise OddwireError(f"there is no {what} {name!r}; choose from {', '.join(choices)}")


def printable(text: str) -> str:
    """Spell out control characters, so that a stranger's text cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
