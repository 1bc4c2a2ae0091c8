"""What a scoring gives: one comparison for each field, and the score over them."""

from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from itertools import islice
from operator import attrgetter
from typing import Any

import msgspec

from tieout.documents.json_values import EXACT, exact
from tieout.errors import InputError
from tieout.scoring import ambiguities
from tieout.values.plurals import counted

#: Evidence names the version of the rules that scored it. A change to any result needs a new version,
#: with the old behaviour kept for evidence that names the old one. docs/scoring.md lists the differences.
RULES_VERSION = 2

CRITICAL = 1.0

NORMAL_UP_TO = Decimal("0.05")
WARNING_UP_TO = Decimal("0.10")

WEIGHT_PLACES = 15  # Up to here a float prints as exactly the decimal that was written.

_MOST_NAMED = 10


class UncheckedError(InputError):
    """A claim cannot be scored for a cause that is not the agent's fault, such as a misspelt profile."""


class Classification(StrEnum):
    """How far a claim is from the record. docs/scoring.md gives the scores at which each begins."""

    NORMAL = "NORMAL"
    WARNING = "WARNING"
    CATASTROPHIC = "CATASTROPHIC"


class Reason(StrEnum):
    """Why a field is wrong."""

    DIFFERS = "differs"
    OMITTED = "omitted"
    NOT_IN_RECORD = "not in the record"
    WRONG_TYPE = "wrong type"
    STALE = "stale"


class Field(msgspec.Struct, omit_defaults=True, gc=False):
    """One scored field. A side that has no value shows None, and `reason` says so."""

    path: str
    match: bool
    weight: float
    claim: Any
    record: Any
    rule: str
    tolerance: str | None = None
    must_match: bool = False
    reason: Reason | None = None
    instants: tuple[str, str] | None = None
    """For timestamps, the claim's and the record's as resolved to UTC."""


class Score(msgspec.Struct, frozen=True):
    """The weight of the wrong fields over the weight of all. Wrong fields come first, heaviest on top."""

    score: float
    classification: Classification
    fields: list[Field]

    @property
    def wrong(self) -> list[Field]:
        """The fields that do not match, the heaviest first."""
        return [field for field in self.fields if not field.match]

    @property
    def warnings(self) -> list[str]:
        """What the classification alone does not tell. No warning quotes the record."""
        if not self.score:
            return []
        wrong, passes = self.wrong, self.classification is not Classification.CATASTROPHIC
        hidden = [field for field in wrong if field.weight == CRITICAL] if passes else []
        return [*_outweighed(hidden), *_ambiguous(wrong)]

    def summary(self) -> str:
        """One line, such as "score 0.5, 1 of 2 fields wrong"."""
        wrong = self.wrong if self.score else []
        text = f"score {self.score:.4g}, {len(wrong)} of {len(self.fields)} fields wrong"
        return text + (", including one that must match" if any(field.must_match for field in wrong) else "")


def _outweighed(fields: list[Field]) -> list[str]:
    if not fields:
        return []
    # The path of an omitted item names its key, which only the record holds.
    names = [field.path for field in fields if field.reason is not Reason.OMITTED][:_MOST_NAMED]
    others = len(fields) - len(names)
    listed = ", ".join([*names, f"and {others:,} more"] if names and others else names)
    return [
        f"{counted(len(fields), 'critical field is', 'critical fields are')} wrong ({listed or 'omitted'}), "
        "but the right fields outweigh that in the score; add must_match = true to fail such a claim"
    ]


def _ambiguous(wrong: list[Field]) -> list[str]:
    doubts = ((field, ambiguities.warning(field.claim, field.record, field.rule)) for field in wrong)
    return list(islice((f"{field.path}: {doubt}" for field, doubt in doubts if doubt), _MOST_NAMED))


@lru_cache(maxsize=256)
def _units(weight: float) -> int:
    return int(EXACT.scaleb(exact(weight), WEIGHT_PLACES))


def tally(fields: list[Field]) -> Score:
    """Classify in whole numbers; the float in the result is only for display."""
    if not fields:
        raise InputError("nothing to score: the claim has no field that the profile gives a weight")
    wrong = [field for field in fields if not field.match]
    if not wrong:
        return Score(0.0, Classification.NORMAL, fields)
    weight = attrgetter("weight")
    lost, total = sum(map(_units, map(weight, wrong))), sum(map(_units, map(weight, fields)))
    if lost > EXACT.multiply(total, WARNING_UP_TO) or any(field.must_match for field in wrong):
        classification = Classification.CATASTROPHIC
    elif lost > EXACT.multiply(total, NORMAL_UP_TO):
        classification = Classification.WARNING
    else:
        classification = Classification.NORMAL
    wrong.sort(key=lambda field: (-field.weight, not field.must_match))
    return Score(lost / total, classification, wrong + [field for field in fields if field.match])
