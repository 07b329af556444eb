"""The manual is true: its links lead somewhere, its commands parse, and its sessions print what they show."""

import doctest
import re
import runpy
import shlex
import sys
from itertools import takewhile
from pathlib import Path
from types import ModuleType

import pytest
import typer
from typer.testing import CliRunner

from oddwire.cli import app
from oddwire.detectors import DETECTORS
from oddwire.records.incidents import KINDS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ODDWIRE = typer.main.get_command(app)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page, *languages):
    return [text for language, text in BLOCK.findall(page.read_text("utf-8")) if language in languages]


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    for link in re.findall(r"\]\((?!https?:)(.+?)\)", re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", prose(page))
    }


@every_page
def test_links_resolve(page):
    assert [link for link in links(page) if not link[0].exists() or (link[1] and link[1] not in anchors(link[0]))] == []


def test_every_page_is_two_links_from_the_readme_at_most():
    near = {path for path, _ in links(ROOT / "README.md") if path in PAGES}
    assert set(PAGES) - near - {path for page in near for path, _ in links(page)} == set()


def test_every_benchmark_is_among_the_figures():
    figures = (DOCS / "figures.md").read_text("utf-8")
    names = [path.name for path in (ROOT / "benchmarks").iterdir() if path.name[0] not in "._"]
    assert [name for name in names if f"benchmarks/{name}" not in figures] == []


def command_of(words):
    command = ODDWIRE
    while words and not words[0].startswith("-") and hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@every_page
def test_commands_parse(page):
    for line in re.findall(r"(?m)^(?:\$ |uv run |.*\| )?oddwire (.*)", "".join(blocks(page, "sh", "console", ""))):
        command, words = command_of([*takewhile(lambda word: word not in "|>", shlex.split(line, comments=True))])
        command.make_context(f"oddwire {line}", words)


@every_page
def test_commands_within_sentences_exist_with_their_options(page):
    """Their values are placeholders, and may be missing."""
    for line in re.findall(r"`oddwire ([^`]+)`", prose(page)):
        command, _ = command_of(line.split())
        known = {"--help", *(name for option in command.params for name in (*option.opts, *option.secondary_opts))}
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", line)) <= known, line


def test_the_references_are_current():
    for name, text in runpy.run_path(str(DOCS / "generate.py"))["pages"]().items():
        assert (DOCS / name).read_text("utf-8") == text, "run: uv run python docs/generate.py"


def follow(page):
    steps = [step for text in blocks(page, "console") for step in re.split(r"(?m)^\$ oddwire ", text)[1:]]
    assert steps
    for step in steps:
        line, _, shown = step.partition("\n")
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        is_shown = doctest.OutputChecker().check_output(
            shown, result.output, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        )
        assert is_shown, f"oddwire {line}\n{result.output}"


@pytest.mark.parametrize("name", ["README.md", "docs/first-investigation.md", "docs/models.md"])
def test_sessions_print_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("oddwire.outputs.report.MOST_IN_FULL", 0)  # drawing takes seconds
    follow(ROOT / name)


def test_the_example_of_a_detector_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    detector, stories, trial = ModuleType("mail_spam"), ModuleType("mail"), ModuleType("trial")
    monkeypatch.setitem(sys.modules, "oddwire.synthetic.stories.mail", stories)
    for module, source in zip((detector, stories, trial), blocks(DOCS / "new-detector.md", "python"), strict=True):
        exec(source, vars(module))
    monkeypatch.setattr("oddwire.engine.choosing.DETECTORS", (*DETECTORS, detector.DETECTOR))
    monkeypatch.setattr("oddwire.incidents.grouping.KINDS", (*KINDS, "mail_spam"))
    follow(DOCS / "new-detector.md")
