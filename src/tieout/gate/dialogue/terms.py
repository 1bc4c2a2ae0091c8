"""How to tell the quotes for one kind of call, by what the policy says of its tool."""

import re
from decimal import Decimal
from functools import lru_cache

import msgspec

from tieout.gate.dialogue.payments import Money
from tieout.gate.replies.tools import words_of
from tieout.prose import units
from tieout.prose.mentions import Mention
from tieout.prose.money_words import PERSON
from tieout.scoring.matching import Tolerance

#: Words that join one thing to another in a total.
JOINED = re.compile(r"\b(?:and|including|includes|incl|with|plus|after|then)\b|[+(]")

_NOT_A_THING = frozenset("args data result id ids number num count of quantity qty amount total".split())  # noqa: SIM905
_OF_PEOPLE = re.compile(rf"{PERSON}s?")
_SEVERAL_RECORDS = (
    r"combined|other|orders|accounts|invoices|exchanges|(?:all|both|these|two|three) returns"
    r"|(?!options|savings|earnings|modifications)[a-z]{3,20}(?:tions|ings)"
)
_PHRASE_END, _CLAUSE_END = re.compile(r"[,;(]| and "), re.compile(r", (?=which|so|but)|; ")
_SHORT_TITLE, _LONG_LABEL, _SHORTEST_STEM = 50, 6, 2


class Terms(msgspec.Struct, frozen=True):
    """`whole`: the call moves a whole price, and not a difference."""

    tolerance: Tolerance
    whole: bool
    currency: str | None
    about: re.Pattern[str] | None
    not_about: re.Pattern[str] | None
    several: re.Pattern[str]
    """Words which show that an amount is for more than one subject."""
    counted: re.Pattern[str] | None
    """The words for what the quantity counts."""
    counts_people: bool
    counts_anything: bool

    def agree(self, said: Decimal, moved: Decimal) -> bool:
        """Whether an amount that was said is the one that moves, within the tolerance."""
        return abs(said - moved) <= self.tolerance.limit(moved)

    def in_currency(self, mention: Mention) -> bool:
        """Whether an amount can be in the rule's currency. Without one on either side, it can."""
        currencies = mention.amount.currencies
        return not currencies or not self.currency or self.currency in currencies

    def names_unit(self, unit: str) -> bool:
        """Whether the policy shows that its quantity counts this."""
        return bool(self.counted and self.counted.search(unit)) or (
            self.counts_people and units.is_person(unit)
        )

    def is_off_topic(self, mention: Mention) -> bool:
        """Whether the words nearest to an amount fail `about` or `not_about`."""
        if not (self.about or self.not_about):
            return False
        sequel = _PHRASE_END.split(mention.sequel, maxsplit=1)[0].split()[:7]
        near, heading = f"{mention.label[-90:]} {' '.join(sequel)}", self._title(mention)
        if self.about and not self.about.search(f"{near} {heading}"):
            return True
        if mention.label.count(" ") > _LONG_LABEL:  # In a long sentence, only the amount's own clause.
            near = _CLAUSE_END.split(near)[-1]
        return bool(self.not_about and self.not_about.search(f"{near} {heading}"))

    def _title(self, mention: Mention) -> str:
        title = mention.heading.partition(":")[0]
        if not 0 < len(title) < _SHORT_TITLE or mention.sums_up:
            return ""
        return "" if not self.about and JOINED.search(title) else title


@lru_cache(maxsize=1024)
def terms_of(money: Money, tolerance: Tolerance, currency: str | None) -> Terms:
    """The names in the policy's paths are words too: `args.nights` counts what is priced "per night"."""
    counted = _things_in(money.count)
    of_people = any(map(_OF_PEOPLE.fullmatch, counted))
    plurals = "".join(f"|{thing}e?s" for thing in _things_in(money.subject))
    return Terms(
        tolerance,
        not money.difference,
        currency,
        _stems(money.about),
        _stems(money.not_about),
        re.compile(rf"\b(?:{_SEVERAL_RECORDS}{plurals})\b"),
        _stems((*money.units, *(thing.removesuffix("s") for thing in counted))),
        counts_people=of_people or not money.units,
        counts_anything=not (of_people or money.units),
    )


def _things_in(path: str | None) -> list[str]:
    """The words of a path's last name, which may be written with underscores or in camel case."""
    name = (path or "").removesuffix("[*]").rpartition(".")[2]
    return [word for word in words_of(name) if word not in _NOT_A_THING and len(word) >= _SHORTEST_STEM]


def _stems(words: tuple[str, ...]) -> re.Pattern[str] | None:
    return re.compile(rf"(?<!\w)(?:{'|'.join(re.escape(word.lower()) for word in words)})") if words else None
