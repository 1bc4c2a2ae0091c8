"""Templates into pages, in which text from agents stays text."""

from collections.abc import Mapping
from functools import cache
from urllib.parse import urlencode

import jinja2
from starlette.requests import Request
from starlette.responses import Response

from tieout.reports.page import visible
from tieout.server.console import charts, differences, wording
from tieout.views import deviations, labels

_ASSET_TYPES = {"/console.css": "text/css", "/icon.svg": "image/svg+xml"}


def page(template: str, code: int, headers: Mapping[str, str] | None = None, **values: object) -> Response:
    return Response(_templates().get_template(template).render(values), code, headers, "text/html")


async def asset(request: Request) -> Response:
    path = request.scope["path"]
    content = _templates().get_template(path.removeprefix("/")).render()
    return Response(content, headers={"cache-control": "max-age=300"}, media_type=_ASSET_TYPES[path])


@cache
def _templates() -> jinja2.Environment:
    folders = [jinja2.PackageLoader(package) for package in ("tieout.server.console", "tieout.reports")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= wording.FILTERS | {"query": _query, "along": charts.along, "placed": charts.placed}
    templates.filters |= {"deviation": deviations.describe, "marked": differences.marked}
    templates.globals["labels"] = labels
    return templates


def _query(fields: Mapping[str, str], **changes: object) -> str:
    return urlencode({name: value for name, value in {**fields, **changes}.items() if value is not None})
