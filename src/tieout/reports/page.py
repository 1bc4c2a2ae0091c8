"""Renders a template to one HTML file that loads nothing and runs no script."""

from functools import cache

import jinja2

from tieout.documents import files


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("tieout.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def write_page(path: files.StrPath, template: str, **values: object) -> None:
    """The template extends base.html. Values may be iterators: the page is streamed to the file."""
    with files.write_atomically(path) as stream:
        for piece in _templates().get_template(template).generate(values):
            stream.write(piece.encode("utf-8", "backslashreplace"))
