"""The pages of a feed: where the next one is, and the one document that they make together."""

import re
from typing import Any

import httpx

from tieout.documents import pointers
from tieout.errors import UnavailableError
from tieout.scoring.source_spec import SourceSpec
from tieout.sources.source import Subject, fill

# The `links` of httpx lose a link's `rel` after a parameter with no value, or with ";" or "=" inside.
_LINK = re.compile(r'(?:<([^<>]*)>|([^\s<>;,]+))((?:"[^"]*"|[^,"])*)')
_PARAMETER = re.compile(r';\s*([^\s=;]+)\s*=\s*("[^"]*"|[^;]*)')


def next_address(response: httpx.Response, page: Any, spec: SourceSpec, first: httpx.URL) -> httpx.URL | None:
    """Where the page after this one is, or None if this is the last."""
    link = _named_next(page, spec)
    if link is not None and spec.next_parameter:
        return response.url.copy_set_param(spec.next_parameter, link)
    link = link or _linked_next(response.headers.get("link", ""))
    if link is None:
        return None
    address = response.url.join(link)
    if (address.scheme, address.host, address.port) != (first.scheme, first.host, first.port):
        raise UnavailableError(
            "the feed's next page is on another host, which is not sent the feed's headers"
        )
    return address.copy_with(userinfo=first.userinfo)


def _named_next(page: Any, spec: SourceSpec) -> str | None:
    value = _follow(page, pointers.parts(spec.next)) if spec.next else None
    if value is None or value is False or value == "":
        return None
    if type(value) is not str and not (type(value) is int and spec.next_parameter):
        raise UnavailableError(f"{spec.next} holds no address; for a number or token, set next_parameter")
    return str(value)


def _linked_next(header: str) -> str | None:
    for target, unbracketed, parameters in _LINK.findall(header):
        for name, value in _PARAMETER.findall(parameters):
            if name.lower() == "rel" and "next" in value.strip("\"' ").lower().split():
                return str(target or unbracketed)
    return None


def collection(page: Any, spec: SourceSpec, subject: Subject) -> list[Any] | dict[str, Any] | None:
    """What the pages share out: the list that `at` leads to, or the object in which it seeks the subject."""
    for part in pointers.parts(spec.at or ""):
        if fill(part, subject, str) != part and isinstance(page, dict):
            return page
        page = _follow(page, [fill(part, subject, str)])
    return page if isinstance(page, list) else None


def holds_a_list(page: Any, spec: SourceSpec) -> bool:
    """Whether a record that is no collection itself has a list, which may go on in a further page."""
    record = _follow(page, pointers.parts(spec.at or ""))
    return isinstance(record, dict) and any(isinstance(value, list) for value in record.values())


def extend(whole: list[Any] | dict[str, Any], more: object) -> None:
    """Add a later page's part of the collection."""
    if isinstance(whole, list) and isinstance(more, list):
        whole.extend(more)
    elif isinstance(whole, dict) and isinstance(more, dict):
        for key, value in more.items():
            if isinstance(whole.get(key), list):
                extend(whole[key], value)
            else:
                whole.setdefault(key, value)
    else:
        raise UnavailableError("a later page of the feed has another shape than the first")


def _follow(value: Any, parts: list[str]) -> Any:
    try:
        for part in parts:
            value = value[pointers.step(value, part)]
    except LookupError:
        return None
    return value
