"""Changes to bytes, text and JSON that keep most of their structure, so that a parser gets far before it meets one."""

import json
import re

NUMBERS = [
    *(
        sign * (2**bits + step)
        for bits in (0, 7, 8, 15, 16, 31, 32, 53, 63, 64)
        for step in (-1, 0)
        for sign in (1, -1)
    ),
    *(10**40, 253402300800, -62135596801, 0.5, 1e-320, 1e18, 1e308, float("inf"), float("nan")),
]
WORDS = [
    *map(str, NUMBERS),
    *("", " ", "-", "0x", "0xffffffffffffffffff", "1e999", "+1", "1_0", "1.2.3", "٣", "²", "null", "true", "(empty)"),
    *("::", "::ffff:1.2.3.4", "fe80::1%eth0", "0.0.0.0/0", "256.1.1.1", "010.0.0.1", "10.0.0.1/33", "xn--", "a..b"),
    *("0000-00-00", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2024-02-30 25:61:61", "23:59:60"),
    *("\0", "\r", "\n", "\t", "\\", "\\x", "\ufeff", "\udcff", "ß", "İ", "\u2028", "^.*$", "%", "%00", "a" * 300),
    *"\"'#,;:|!$*?@()[]{}<>=/",
]
TOKEN = re.compile(r"[\w.:/+-]+|.", re.DOTALL)
SMALL_TOKEN = re.compile(r"\d+|[^\W\d]+|.", re.DOTALL)


def of_bytes(random, data, most=4):
    data = bytearray(data)
    for _ in range(random.randint(1, most)):
        at, size, choice = random.randint(0, len(data)), random.choice((1, 1, 2, 2, 4, 8)), random.randrange(10)
        order, top = random.choice(("big", "big", "little")), 256**size
        if choice < 3:  # a length or a count that is a little off
            value = int.from_bytes(data[at : at + size], order) + random.randint(-9, 9)
            data[at : at + size] = (value % top).to_bytes(size, order)
        elif choice < 5:
            data[at : at + size] = random.choice((0, 1, top - 1, top // 2, top // 2 - 1)).to_bytes(size, order)
        elif choice < 7:
            data[at : at + size] = random.randbytes(size)
        elif choice == 7:
            del data[at : random.choice((at + size, None))]
        else:
            start = random.randint(0, len(data))
            data[at:at] = data[start : start + random.randint(1, 40)] * random.choice((1, 1, 2, 20))
    return bytes(data)


def of_text(random, text, others=""):
    """Replace, drop or repeat a few tokens. A replacement may be a token of `others`."""
    pattern = random.choice((TOKEN, SMALL_TOKEN))
    tokens = pattern.findall(text) or [""]
    values = [at for at, token in enumerate(tokens) if token[:1].isalnum()] or [0]
    for _ in range(random.choice((1, 1, 1, 2, 4))):
        at = random.choice(values) if random.random() < 0.7 else random.randrange(len(tokens))
        word, borrowed = random.choice(WORDS), random.choice(pattern.findall(others or text) or [""])
        tokens[at] = random.choice((word, word, word, borrowed, borrowed, "", tokens[at] + word, tokens[at] * 2))
        if random.random() < 0.001:  # which shows a pattern that backtracks
            tokens[at] = tokens[at][:2] * 25_000
    return "".join(tokens)


def of_value(random, value):
    """Change one place in what JSON holds."""
    if value and isinstance(value, dict | list) and random.random() < 0.92:
        changed = value.copy()
        key = random.choice([*value] if isinstance(value, dict) else range(len(value)))
        changed[key] = of_value(random, value[key])
        if random.random() < 0.06:
            del changed[key]
        return changed
    if isinstance(value, str) and random.random() < 0.6:
        return of_text(random, value)
    if isinstance(value, int | float) and random.random() < 0.6:
        return random.choice((value + 1, value - 1, -value, value * 1000, random.choice(NUMBERS)))
    return random.choice((None, True, [], {}, [value], {"a": value}, random.choice(NUMBERS), random.choice(WORDS)))


def of_line(random, line, others=""):
    if line.startswith('{"') and line.endswith("}") and random.random() < 0.8:
        return json.dumps(of_value(random, json.loads(line)))
    return of_text(random, line, others)


def encoded(text):
    return text.encode(errors="surrogateescape")


def of_lines(random, text, most=200):
    """The file, and then changed copies of its last lines. At times its header, bytes or encoding change too."""
    lines = text.splitlines()
    body = lines[min(len(lines) // 2, 4) :]
    added = [of_line(random, random.choice(body), text[:999]) for _ in range(random.choice((1, 5, most)))]
    if random.random() < 0.3:
        at = random.randrange(min(len(lines), 4))
        lines[at] = of_line(random, lines[at])
    kept = random.choice((lines, lines, lines[: -len(body)]))
    whole = random.choice(("\n", "\n", "\n", "\r\n", "\r")).join([*kept, *added, ""])
    data = whole.encode("utf-16", "replace") if random.random() < 0.05 else encoded(whole)
    return of_bytes(random, data) if random.random() < 0.15 else data
