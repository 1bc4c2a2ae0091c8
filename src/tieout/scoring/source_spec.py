"""What to read from a system of record, as a profile or a policy says it."""

from typing import Annotated, Any

import msgspec

from tieout.documents.toml_text import TomlDocument
from tieout.values import durations

TIMEOUT = 10.0
MAX_PAGES = 100


class SourceSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A `[source]` table. Which of its options apply depends on the kind of connection."""

    connection: str
    """A name under [connections] in tieout.toml, or one of tieout's own records."""
    query: str | None = None
    """SQL for the record's one row."""
    objects: dict[str, str] = {}
    """SQL for one row each, nested under its name."""
    lists: dict[str, str] = {}
    """SQL for any number of rows each, as a list under its name."""
    json: list[str] = []
    """Columns whose text is JSON."""
    path: str | None = None
    """For a feed, what follows the connection's URL, with `{name}` for values of the subject."""
    at: str | None = None
    """For a file or feed, a JSON Pointer to the record or the rows, with `{name}` likewise."""
    where: dict[str, str] = {}
    """For rows, the name in the subject that each column must equal."""
    next: str | None = None
    """For a feed, a JSON Pointer to the address of the next page, or to a token for `next_parameter`."""
    next_parameter: str | None = None
    """The parameter of the query in which the token at `next` is sent back."""
    max_pages: Annotated[int, msgspec.Meta(ge=1)] | None = None
    """How many pages of a feed may be read; `MAX_PAGES` if absent."""
    profile: str | None = None
    """For tieout:snapshots, the profile whose last validated record to read."""
    timeout: Any = TIMEOUT
    """Seconds; a float once read."""


def read_source_spec(document: TomlDocument, *steps: str | int) -> SourceSpec:
    """The `[source]` table at `steps`. Raises InputError for an option that cannot be used."""
    spec = document.convert(SourceSpec, *steps)
    timeout = durations.positive_setting(document, *steps, "timeout", default=TIMEOUT)
    if spec.at and not spec.at.startswith("/"):
        raise document.error((*steps, "at"), 'a JSON Pointer starts with a slash, as in "/orders/{id}"')
    if spec.next is not None and not spec.next.startswith("/"):
        raise document.error((*steps, "next"), 'a JSON Pointer starts with a slash, as in "/links/next"')
    if spec.next_parameter and not spec.next:
        raise document.error((*steps, "next_parameter"), "needs next, which says where a page has the token")
    for name in spec.objects.keys() & spec.lists.keys():
        raise document.error((*steps, "lists", name), "this name is also under objects")
    return msgspec.structs.replace(spec, timeout=timeout)
