"""Field paths: `risk.var`, `positions[*].quantity`, `rows[0]`, `prices.*`, `a["b.c"]`, or `$` for all."""

import json
import re
from enum import Enum
from functools import lru_cache

ROOT = "$"


class Wildcard(Enum):
    """A step that stands for any item of a list, or for any key of an object."""

    ITEM = "[*]"
    KEY = "*"


Step = str | int | Wildcard
FieldPath = tuple[Step, ...]

_BARE = re.compile(r"[\w-]+")
_STEP = (
    r'(?:^|\.)(?P<name>[^.\[\]"]+)|\[(?:(?P<index>[0-9]{1,9})|(?P<any>\*)|(?P<quoted>"(?:[^"\\]|\\.)*"))\]'
)


def parse(text: str) -> FieldPath:
    """Raises ValueError for text that is not a path."""
    if text == ROOT:
        return ()
    steps: list[Step] = []
    offset = 0
    while found := re.compile(_STEP).match(text, offset):
        if found["name"]:
            steps.append(Wildcard.KEY if found["name"] == "*" else found["name"])
        elif found["quoted"]:
            steps.append(json.loads(found["quoted"]))
        else:
            steps.append(Wildcard.ITEM if found["any"] else int(found["index"]))
        offset = found.end()
    if offset < len(text) or not steps or text.startswith("."):
        raise ValueError('not a field path; write one like risk.var, positions[*].quantity or a["b.c"]')
    return tuple(steps)


@lru_cache(maxsize=8192)
def key_suffix(key: str) -> str:
    """What an object's key adds to the path of the object."""
    return f".{key}" if _BARE.fullmatch(key) else f"[{json.dumps(key, ensure_ascii=False)}]"


def spell(path: FieldPath) -> str:
    """A path as a profile writes it."""
    text = ""
    for step in path:
        if isinstance(step, str):
            text = join(text, step)
        elif isinstance(step, int):
            text += f"[{step}]"
        else:
            text += step.value if step is Wildcard.ITEM or not text else f".{step.value}"
    return text or ROOT


def join(path: str, key: str) -> str:
    """The path of a key within the object at `path`, which is empty for the whole record."""
    return path + key_suffix(key) if path else key_suffix(key).removeprefix(".")
