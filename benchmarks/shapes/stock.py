"""What the commands work on besides traffic: labelled tables, samples, models and sites."""

import numpy as np
import polars as pl
import traffic

import oddwire

CLASSES = np.array(["normal"] * 7 + ["probe", "flood", "theft"])
ROWS_OF_AN_EXAMPLE, ROWS_OF_A_SAMPLE = 10, 500
FEATURES, FAMILIES, SAMPLE_BYTES = 20, 8, 400


def table(path, rows, random):
    labels = random.choice(CLASSES, rows // ROWS_OF_AN_EXAMPLE)
    centres = random.normal(size=(len(CLASSES), FEATURES))[np.unique(labels, return_inverse=True)[1]]
    numbers = pl.DataFrame(np.exp(centres + random.normal(size=centres.shape)).round(3))
    numbers.with_columns(service=random.choice(["web", "mail", "dns"], len(labels)), label=labels).write_csv(path)


def samples(path, rows, random):
    """Files in a folder for each family, which differ from its first in one byte in twenty."""
    originals = random.integers(32, 127, (FAMILIES, SAMPLE_BYTES), np.uint8)
    for number in range(rows // ROWS_OF_A_SAMPLE):
        (folder := path / (f"family{family}" if (family := number % FAMILIES) else "normal")).mkdir(0o700, True, True)
        noise = random.integers(0, 256, SAMPLE_BYTES, np.uint8)
        content = np.where(random.random(SAMPLE_BYTES) < 0.05, noise, originals[family])
        (folder / str(number)).write_bytes(content.tobytes())


def traces(path, rows, random):
    """The same, with each byte as the number of a call."""
    samples(path, rows, random)
    for file in path.glob("*/*"):
        file.write_text(" ".join(map(str, file.read_bytes())))


def few_streams(path, rows, random):
    traffic.capture(path, rows // ROWS_OF_A_SAMPLE, random)


def model(path, rows, random):
    """Of one size, so that only the rows that it is given grow."""
    table(examples := path.with_suffix(".csv"), 30_000, random)
    oddwire.train(examples, path)


def site(path, rows, random):
    """With a baseline, a history and many incidents."""
    for maker, command in ((traffic.office, oddwire.learn), (traffic.incidents, oddwire.scan)):
        maker(log := path.with_suffix(".log"), rows, random)
        command(log, site=path)
