"""Writes the references of commands, settings and routes from the code: `uv run python docs/generate.py`."""

import ast
import inspect
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import get_args, get_origin

import msgspec
import tomlkit
import typer

from oddwire.cli import app
from oddwire.console.app import new_app
from oddwire.site.settings import Settings

NOTICE = "<!-- Written by docs/generate.py. Change the code, and run it again. -->"
SHARED_FROM = 3  # commands


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def commands_in(group, name: str) -> Iterator[tuple[str, typer.core.TyperCommand]]:
    for word, command in group.commands.items():
        if isinstance(command, typer.core.TyperGroup):
            yield from commands_in(command, f"{name} {word}")
        else:
            yield f"{name} {word}", command


def option_row(option) -> tuple[str, str, str]:
    names = ", ".join((*option.opts, *option.secondary_opts))
    if option.param_type_name == "argument":
        return f"`{option.metavar or option.name.upper()}`", "", option.help or ""
    choices = "|".join(map(str, option.type_descriptor.choices or ()))
    value = "" if option.is_flag else f" {option.metavar or choices or 'N'}"
    has_default = option.default is not None and option.default is not False
    default = "Required" if option.required else str(option.default) * has_default
    return f"`{names}{value}`", default, option.help or ""


def command_reference() -> Iterator[str]:
    commands, header = dict(commands_in(typer.main.get_command(app), "oddwire")), ("Option", "Default", "Meaning")
    uses = Counter(
        (one.opts[0], option_row(one))
        for command in commands.values()
        for one in command.params
        if one.param_type_name == "option" and not one.required
    )
    shared = {name: row for (name, row), count in reversed(uses.most_common()) if count >= SHARED_FROM}
    yield "# Command reference"
    yield NOTICE
    yield "[Commands](commands.md) has each one's Python function, and the page that explains it."
    for name, command in commands.items():
        common = [one for one in command.params if shared.get(one.opts[0]) == option_row(one)]
        yield f"## {name}"
        yield command.help
        yield table(header, (option_row(one) for one in command.params if one not in common))
        if common:
            yield f"[Shared options](#shared-options): {', '.join(f'`{one.opts[0]}`' for one in common)}."
    yield "## Shared options"
    yield table(header, (shared[name] for name in sorted(shared)))


@cache
def meanings(struct: type) -> dict[str, str]:
    """A field's meaning is the string below it, which Python does not keep."""
    return {
        field.target.id: " ".join(below.value.value.split())
        for field, below in pairwise(ast.parse(inspect.getsource(struct)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def section_of(field: msgspec.structs.FieldInfo) -> tuple[str, type] | None:
    heading = {dict: "[{}.NAME]", tuple: "[[{}]]"}.get(get_origin(field.type), "[{}]").format(field.name)
    structs = [one for one in (field.type, *get_args(field.type)) if isinstance(one, msgspec.StructMeta)]
    return (f"`{heading}`", structs[0]) if structs else None


def setting_row(field: msgspec.structs.FieldInfo, meaning: str) -> tuple[str, str, str]:
    has_default = isinstance(field.default, str | int | float)
    default = f"`{tomlkit.item(msgspec.to_builtins(field.default)).as_string()}`" if has_default else ""
    return f"`{field.name}`", "Required" if field.required else default, meaning


def keys_of(struct: type) -> str:
    fields = (field for field in msgspec.structs.fields(struct) if not section_of(field))
    return table(("Key", "Default", "Meaning"), (setting_row(one, meanings(struct)[one.name]) for one in fields))


def settings_reference() -> Iterator[str]:
    yield "# Settings reference"
    yield NOTICE
    yield "The keys of a [site's](sites.md#settings) `settings.toml`. A new site's file has examples of them."
    yield keys_of(Settings)
    for field in msgspec.structs.fields(Settings):
        if section := section_of(field):
            yield f"## {section[0]}"
            yield meanings(Settings)[field.name]
            yield keys_of(section[1])


def pages() -> dict[str, str]:
    return {
        "reference.md": "\n\n".join(command_reference()) + "\n",
        "settings.md": "\n\n".join(settings_reference()) + "\n",
        "openapi.json": json.dumps(new_app().openapi(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, "utf-8")
