"""`package.module:name`, as settings point at users' own Python code."""

import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tieout.errors import InputError


def resolve(reference: str, folder: Path) -> Callable[..., Any]:
    """Import a callable. Modules beside the settings file are found after the installed ones."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        target: Callable[..., Any] = resolve_name(reference)
    except Exception as error:
        raise InputError(f"cannot import {reference}: {type(error).__name__}: {error}") from error
    if not callable(target):
        raise InputError(f"{reference} is not callable; write it as package.module:function")
    return target
