"""Renders a template as one page that loads nothing and runs nothing."""

from base64 import b64encode
from hashlib import sha256
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oddwire.errors import printable
from oddwire.records.wording import counted


def _as_text(value: object) -> object:
    """Escaping leaves the characters that hide or reorder text, so spell those out."""
    is_plain = not isinstance(value, str) or isinstance(value, Markup) or value.isprintable()
    return value if is_plain else printable(str(value))


def render_page(template: str, **values: Any) -> bytes:
    templates = Environment(
        loader=PackageLoader("oddwire.outputs"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": "{:,}".format, "counted": counted}
    style = templates.get_template("style.css").render()
    digest = b64encode(sha256(style.encode()).digest()).decode()
    page = templates.get_template(template)
    return page.render(values, style=Markup(style), style_digest=digest, version=version("oddwire")).encode()
