"""Runs one case. Its number is its seed, so the number alone repeats it."""

import warnings
from importlib import import_module
from random import Random

from oddwire import OddwireError, OddwireWarning

TARGETS = ("captures", "exports", "logs", "rules", "stored")


def run_case(target, number, folder):
    """Return how many records were read, or None for a refusal. Whatever is raised is a finding."""
    random, cases = Random(number), import_module(f"fuzz.{target}").CASES
    (case,) = random.choices([*cases], [*cases.values()])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", OddwireWarning)
        try:
            return case(random, folder)
        except OddwireError:
            return None
