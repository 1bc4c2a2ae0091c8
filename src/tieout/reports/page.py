"""Renders a template to one HTML file that loads nothing and runs no script."""

import re
import unicodedata
from functools import cache

import jinja2
from markupsafe import Markup

from tieout.documents import files


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("tieout.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def visible(value: object) -> object:
    """Spell out control and direction characters, which could make one amount look like another."""
    if isinstance(value, Markup) or not isinstance(value, str) or value.isprintable():
        return value
    return re.sub(r"[^\t\n -~]", _spelt, value.replace("\r\n", "\n"))


def _spelt(found: re.Match[str]) -> str:
    char = found[0]
    return char if char.isprintable() or unicodedata.category(char) == "Zs" else ascii(char)[1:-1]


def write_page(path: files.StrPath, template: str, **values: object) -> None:
    """The template extends base.html. Values may be iterators: the page is streamed to the file."""
    with files.write_atomically(path) as stream:
        for piece in _templates().get_template(template).generate(values):
            stream.write(piece.encode("utf-8", "backslashreplace"))
