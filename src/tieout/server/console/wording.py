"""tieout's terms in words for someone who has not read the manual. Each is a filter of the templates."""

import datetime as dt
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from tieout.documents import json_text
from tieout.scoring.result import Field, Reason
from tieout.scoring.rules import WEIGHT_CLASSES
from tieout.values import durations, timestamps
from tieout.values.plurals import counted
from tieout.views import deviations, labels

_LONGEST_VALUE, _LONGEST_DOCUMENT = 400, 50_000

_TONES = {
    **dict.fromkeys(["CERTIFIED", "allow", "reinstated", "ACTIVE"], "good"),
    **dict.fromkeys(["LOGGED", "UNVERIFIED", "review", "pending"], "caution"),
    **dict.fromkeys(["SUSPENSION_PENDING_APPROVAL", "REJECTED", "deny", "escalated", "SUSPENDED"], "bad"),
}
_FAULTS = {
    Reason.DIFFERS: "Differs",
    Reason.OMITTED: "Left out",
    Reason.NOT_IN_RECORD: "Not in record",
    Reason.WRONG_TYPE: "Wrong type",
    Reason.STALE: "Out of date",
}
_ALLOWANCES = {"string": "case, spaces", "date": "same day"}
_WEIGHTS = {weight: name for name, weight in WEIGHT_CLASSES.items()}


def status(word: str) -> tuple[str, str]:
    """Its words and its colour."""
    return labels.status(word), _TONES.get(word, "")


def gravest_first(fields: list[Field]) -> list[Field]:
    return sorted(fields, key=deviations.gravity, reverse=True)


def fault(field: Field) -> str:
    return _FAULTS[field.reason or Reason.DIFFERS]


def weight(field: Field) -> str:
    return f"{field.weight:.1f} {_WEIGHTS[field.weight]}" if field.weight in _WEIGHTS else str(field.weight)


def tolerance(field: Field) -> str:
    if field.tolerance is None:
        return _ALLOWANCES.get(field.rule, "none")
    if field.tolerance.startswith("relative "):
        return f"± {(Decimal(field.tolerance.split()[1]) * 100).normalize():f}%"
    return f"± {field.tolerance.removeprefix('absolute ')}"


def score(number: float) -> str:
    """As in summaries, unless rounding would put a score that is just past a threshold on it."""
    short = f"{number:.4g}"
    return repr(number) if short in ("0.05", "0.1") else short


def steps(path: str) -> list[str]:
    """A field's path in the pieces between which it may wrap."""
    return re.split(r"(?=[.\[])", _shortened(path, _LONGEST_VALUE))


def value(data: object) -> str:
    return _shortened(json_text.dumps(data).decode(), _LONGEST_VALUE)


def document(data: object) -> str:
    """A held action is shown whole: what is cut off would be approved unseen."""
    return json_text.dumps_pretty(data).decode().rstrip()


def excerpt(text: str) -> str:
    return _shortened(text, _LONGEST_DOCUMENT)


def when(stamp: str) -> str:
    return stamp[:19].replace("T", " ")


def since(stamp: str, now: dt.datetime) -> str:
    seconds = (now - timestamps.parse(stamp)).total_seconds()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def sentence(message: str) -> str:
    """An error's message, which starts in lower case to follow a prefix."""
    return message[:1].upper() + message[1:] + ("" if message.endswith(("?", ".")) else ".")


def _shortened(text: str, length: int) -> str:
    return (
        text if len(text) <= length else f"{text[:length]}… ({counted(len(text) - length, 'more character')})"
    )


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (
        status,
        labels.kind,
        gravest_first,
        durations.in_words,
        fault,
        weight,
        tolerance,
        score,
        steps,
        value,
        document,
        excerpt,
        when,
        since,
        counted,
        sentence,
    )
}
