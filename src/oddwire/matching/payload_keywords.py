"""The keywords that look at a buffer's bytes. Each raises ValueError for a form that it does not know."""

import re
from collections.abc import Callable
from functools import partial

from oddwire.matching.buffers import HOST_NAMES, LETTERS, MODIFIERS, PAYLOAD, STICKY, Named
from oddwire.matching.kernels.steps import Op
from oddwire.matching.patterns import compiled
from oddwire.matching.rule import Rule, Step
from oddwire.matching.syntax import UnusableError, comparison, content_bytes, number, quoted, words

BASES = {"hex": 16, "dec": 10, "oct": 8}
INLINE_FLAGS = {"i": "i", "s": "s", "m": "m", "x": "x", "G": "U"}
FARTHEST = 1 << 24

_signed = partial(number, least=-FARTHEST, most=FARTHEST)


def _content(rule: Rule, value: str, named: Named | None = None) -> None:
    negated, text = quoted(value)
    if not (content := content_bytes(text)):
        raise ValueError(value)
    rule.add(Step(Op.CONTENT, content, size=len(content), negated=negated), named)


def _position(name: str, relative: bool, rule: Rule, value: str) -> None:
    step, amount = rule.last_content(), _signed(value)
    too_short = amount < step.size if name == "reach" else amount < 0 and not relative
    if too_short or (step.is_anchored if relative else step.relative):
        raise ValueError(value)
    setattr(step, name, amount)
    step.relative = relative


def _switch(name: str, rule: Rule, value: str) -> None:
    setattr(rule.last_content(), name, True)


def _startswith(rule: Rule, value: str) -> None:
    _position("reach", False, rule, str(rule.last_content().size))


def _stick(named: Named, rule: Rule, value: str) -> None:
    if value:  # Snort 3 picks a part of the buffer so
        raise ValueError(value)
    rule.sticky, rule.latest, rule.lowered = named, named, False


def _modify(named: Named, rule: Rule, value: str) -> None:
    step, steps = rule.last_content(), rule.buffers[rule.latest]
    if value or rule.latest != PAYLOAD:
        raise ValueError(value)
    steps[:] = [other for other in steps if other is not step]
    if not steps:
        del rule.buffers[PAYLOAD]
    rule.add(step, named)


def _dotprefix(rule: Rule, value: str) -> None:
    if rule.sticky.buffer not in HOST_NAMES or rule.sticky in rule.buffers:
        raise ValueError(value)
    rule.dotted.add(rule.sticky.buffer)


def _to_lowercase(rule: Rule, value: str) -> None:
    if value or rule.sticky == PAYLOAD or (rule.latest == rule.sticky and rule.sticky in rule.buffers):
        raise ValueError(value)
    rule.lowered = True


def ignore_case(rule: Rule) -> None:
    """No buffer is rewritten in lower case, so `to_lowercase` holds only for steps where ignoring case is the same."""
    for step in (step for step in rule.steps if step.lowered):
        if step.op == Op.CONTENT and (step.nocase or step.text == step.text.lower()):
            step.nocase = True
        elif not (step.op == Op.DATA_AT or (step.op == Op.PATTERN and re.match(rb"\(\?\w*i", step.text))):
            raise UnusableError("this form of to_lowercase")


def _pcre(rule: Rule, value: str) -> None:
    negated, text = quoted(value)
    body, slash, letters = text.removeprefix("/").rpartition("/")
    if not slash or not text.startswith("/") or set(letters) - {*INLINE_FLAGS, *LETTERS, *"AERBO"}:
        raise ValueError(value)
    if "E" in letters and "m" not in letters:
        body = re.sub(r"(\\.|\[\^?\]?(?:\\.|[^\]])*\])|\$", lambda found: found[1] or r"\z", body)
    flags = "".join(INLINE_FLAGS.get(letter, "") for letter in letters)
    source = (f"(?{flags})" + (rf"\G(?:{body})" if "A" in letters else body)).encode(errors="surrogateescape")
    compiled(source)
    named = next((LETTERS[letter] for letter in letters if letter in LETTERS), rule.sticky)
    rule.add(Step(Op.PATTERN, source, negated=negated, relative="R" in letters), named)


def _size(value: str) -> Step:
    low, high, negated = comparison(value)
    return Step(Op.SIZE, low=low, high=high, negated=negated)


def _urilen(rule: Rule, value: str) -> None:
    size, *form = words(value)
    named = {(): "http.uri", ("norm",): "http.uri", ("raw",): "http.uri.raw"}[tuple(form)]
    rule.buffers.setdefault(STICKY[named], []).insert(0, _size(size))


def _bsize(rule: Rule, value: str) -> None:
    if rule.sticky == PAYLOAD:
        raise ValueError(value)
    rule.buffers.setdefault(rule.sticky, []).insert(0, _size(value))


def _isdataat(rule: Rule, value: str) -> None:
    place, *rest = words(value)
    if set(rest) - {"relative", "rawbytes"}:
        raise ValueError(value)
    rule.add(Step(Op.DATA_AT, offset=number(place.lstrip("!")), negated="!" in place, relative="relative" in rest))


def _reading(op: Op, size: str, offset: str, options: list[str]) -> tuple[Step, dict[str, str]]:
    """Return a step that reads a number, and the options that are not about that."""
    rest = {name: value.strip() for name, _, value in (option.partition(" ") for option in options)}
    base = next((BASES[name] for name in BASES if name in rest), 10) if "string" in rest else 0
    step = Step(op, size=number(size, most=14 if base else 7), offset=_signed(offset), base=base)
    step.relative, step.little = "relative" in rest, "little" in rest
    return step, {name: rest[name] for name in rest.keys() - {"relative", "little", "big", "string", *BASES}}


def _byte_test(rule: Rule, value: str) -> None:
    size, operator, operand, offset, *options = words(value)
    step, rest = _reading(Op.BYTE_TEST, size, offset, options)
    negated, operator, bound = operator.startswith("!"), operator.lstrip("! ") or "=", number(operand, most=1 << 56)
    if rest:
        raise ValueError(value)
    if operator == "&":
        step.mask, step.negated = bound, not negated
    else:
        step.low, step.high, differs = comparison(f"{'!' if operator == '^' else operator}{bound}")
        step.negated = differs != negated
    rule.add(step)


def _byte_jump(rule: Rule, value: str) -> None:
    size, offset, *options = words(value)
    step, rest = _reading(Op.BYTE_JUMP, size, offset, options)
    step.low, step.reach = number(rest.pop("multiplier", "1"), 1, 65535), _signed(rest.pop("post_offset", "0"))
    step.aligned, step.from_start = (rest.pop(name, None) is not None for name in ("align", "from_beginning"))
    if rest:
        raise ValueError(value)
    rule.add(step)


KEYWORDS: dict[str, Callable[[Rule, str], None]] = {
    **{name: partial(_stick, named) for name, named in STICKY.items()},
    **{name: partial(_modify, named) for name, named in MODIFIERS.items()},
    "content": _content,
    "uricontent": partial(_content, named=STICKY["http.uri"]),
    "nocase": partial(_switch, "nocase"),
    "endswith": partial(_switch, "at_end"),
    "fast_pattern": partial(_switch, "preferred"),
    "startswith": _startswith,
    "offset": partial(_position, "offset", False),
    "depth": partial(_position, "reach", False),
    "distance": partial(_position, "offset", True),
    "within": partial(_position, "reach", True),
    "dotprefix": _dotprefix,
    "to_lowercase": _to_lowercase,
    "pcre": _pcre,
    "bsize": _bsize,
    "urilen": _urilen,
    "isdataat": _isdataat,
    "byte_test": _byte_test,
    "byte_jump": _byte_jump,
}
