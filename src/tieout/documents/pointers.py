"""JSON Pointer (RFC 6901)."""

import re
from typing import Any


def escape(key: str) -> str:
    """An object's key as one part of a pointer."""
    return key.replace("~", "~0").replace("/", "~1")


def parts(pointer: str) -> list[str]:
    """The keys and indexes that a pointer names, from the outside in."""
    return [part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]]


def step(container: object, part: str) -> Any:
    """The key or index that one part of a pointer names. Raises LookupError if there is no such member."""
    if isinstance(container, dict) and part in container:
        return part
    if isinstance(container, list) and re.fullmatch("0|[1-9][0-9]{0,9}", part) and int(part) < len(container):
        return int(part)
    raise LookupError(part)
