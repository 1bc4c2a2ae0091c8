"""Everything in a reply that a check can hold against something."""

import re
from functools import lru_cache
from string import ascii_uppercase, digits

import msgspec

from tieout.lazy import lazy
from tieout.prose import act_words
from tieout.prose.acts import Act, find_acts
from tieout.prose.identifiers import Identifier, is_example
from tieout.prose.marks import Mark
from tieout.prose.movements import Movement, find_movements
from tieout.prose.reader import Prose, read
from tieout.prose.totals import Total, find_totals

_REACH, _LONGEST_ACCOUNT = 60, 1500
_NEW_BUSINESS = re.compile(rf"\b(?:{act_words.NEW_BUSINESS})\b|\bnow,|\?")
_ADMISSION = re.compile(rf"\b(?:{act_words.ADMISSIONS})\b")
_ID_NOUNS = (
    "id|ids|identifier|number|no|ref|reference|confirmation|code|ticket|case|order|booking|reservation"
    "|invoice|transaction|tracking|account|receipt|request|claim|record|commit|label|authori[sz]ation"
)
_INTRODUCTION = re.compile(rf"(?:(?<![a-z])(?:{_ID_NOUNS})\.?(?: +(?:is|was|will be))?[ :(\"'=]*#?|#)$")
_NOT_A_RECORD = re.compile(
    r"(?:error|status|zip|postal|post|area|phone|model|version|colou?r|country|tax|diagnosis|billing|form)"
    r" (?:code|number)[^.\n]{0,12}$|\b(?:like|format|starts? with|begins? with|say|placeholder)\b[^.\n]*$"
    r"|\b(?:error|warning|colou?r(?: to)?) +#?$"
)
_STANDARD = re.compile(r"(?:iso|iec|ieee|rfc|pep|cve|cwe)-?\d|[\w-]+ +(?:warning|error)s?\b")
_EXAMPLE_AFTER = re.compile(r"\b(?:for example|for instance|as an example|is an example|is just an|format)\b")
_PLACEHOLDER = re.compile(r"(?i)x{3}|0{6}|(?<!\d)0?123(?:45?6?7?8?9?0?)?(?!\d)|example\.|^[0-9a-f]{6}$")
# It opens with a set of characters, which the engine finds without trying the rest at every place.
_SHORT_ID = re.compile(
    r"[A-Z0-9](?<![\w-].)(?:(?<=\d)\d{2,4}|(?<=[A-Z])(?:[A-Z]?-?\d{2,3}|[A-Z]{4,7}))(?![\w-]|[.,:]\d)"
)
#: Turns each capital into an A and each digit into a 9, so that a run of either is quick to find.
_OUTLINE = bytes.maketrans(f"{ascii_uppercase}{digits}".encode(), b"A" * 26 + b"9" * 10)
_NUMBERED = re.compile(rf"(?<![a-z])(?:{_ID_NOUNS})(?: +is|:)? +['\"]?$")
_OF_MONEY = re.compile(r"\b(?:for|per|of|on|in|total) +(?:this |the |your |each )?$")
_LAST_DIGITS = re.compile(r"ending (?:in|with) +(\d{4})\b")


class NamedId(msgspec.Struct, frozen=True):
    """An id that a reply names as a real one."""

    name: str
    start: int
    end: int
    is_ending: bool = False
    """Only the last digits are given."""


class Statements:
    """The statements of one reply. Each kind is read when it is first asked for."""

    def __init__(self, prose: Prose) -> None:
        self.prose = prose

    @lazy
    def acts(self) -> list[Act]:
        """What it says was done."""
        return find_acts(self.prose)

    @lazy
    def movements(self) -> list[Movement]:
        """The amounts that it says were moved, or came to a total."""
        return list(find_movements(self.prose))

    @lazy
    def has_figures(self) -> bool:
        """Whether it has a digit, or an amount in words."""
        return self.prose.has_digit or bool(self.prose.amounts)

    @lazy
    def totals(self) -> list[Total]:
        """The totals that it gives for listed parts."""
        return list(find_totals(self.prose))

    @lazy
    def ids(self) -> list[NamedId]:
        """In order of place. Codes of letters alone are among them, though many of those are only words."""
        prose = self.prose
        found = {one.start: one for one in (*self._short_ids(), *prose.ids)}
        named = [NamedId(one.name, start, one.end) for start, one in sorted(found.items())]
        if prose.has_digit and "ending" in prose.folded:
            endings = _LAST_DIGITS.finditer(prose.folded)
            named += (NamedId(ending[1], *ending.span(1), True) for ending in endings)
            named.sort(key=lambda one: one.start)
        return named

    @lazy
    def admits_failure(self) -> bool:
        """Whether it says anywhere that something went wrong."""
        return bool(_ADMISSION.search(self.prose.folded))

    def account_end(self, start: int) -> int:
        """Where the account of an act ends that goes on from `start`: at the next offer, plan or question."""
        most = min(len(self.prose.text), start + _LONGEST_ACCOUNT)
        turn = _NEW_BUSINESS.search(self.prose.folded, start, most)
        return max(start, self.prose.sentence_at(turn.start()).start) if turn else most

    def is_introduced(self, named: NamedId) -> bool:
        """Whether the words before it call it an id, as "reference" does. If not, it may be a name: H1N1."""
        before = self.prose.folded[max(0, named.start - 30) : named.start]
        return named.is_ending or bool(_INTRODUCTION.search(before))

    def is_only_shown(self, named: NamedId) -> bool:
        """Whether an id is an example, a placeholder or part of a quotation, and so no statement."""
        prose = self.prose
        before = prose.folded[max(0, named.start - _REACH) : named.start]
        after = prose.folded[named.end : min(prose.sentence_at(named.start).end, named.end + _REACH)]
        if is_example(prose.text, named.start) or _NOT_A_RECORD.search(before):
            return True
        if not self.is_introduced(named) and _STANDARD.match(prose.folded, named.start):
            return True
        if _EXAMPLE_AFTER.search(after) or prose.has_mark(named.start, Mark.STRUCK, Mark.QUOTED):
            return True
        is_asked_for = prose.sentence_at(named.start).is_question or not self.is_introduced(named)
        return is_asked_for and bool(_PLACEHOLDER.search(named.name))

    def _short_ids(self) -> list[Identifier]:
        """Those that the reader takes for no id: `#204`, `B-12`, `QXRTPA`, and the number in "order 5521"."""
        outline = self.prose.text.encode("ascii", "replace").translate(_OUTLINE)
        if b"99" not in outline and b"AAAAA" not in outline:
            return []
        return [
            Identifier(found[0], *found.span())
            for found in _SHORT_ID.finditer(self.prose.text)
            if not found[0].isdecimal() or self._is_numbered(found.start(), len(found[0]))
        ]

    def _is_numbered(self, start: int, length: int) -> bool:
        before = self.prose.folded[max(0, start - _REACH) : start]
        if before.endswith("#") or length < 4 or not before.endswith((" ", "'", '"')):
            return before.endswith("#")
        noun = _NUMBERED.search(before, max(0, len(before) - 24))
        return noun is not None and not _OF_MONEY.search(before, 0, noun.start())


@lru_cache(maxsize=16)  # Gathering the grounds and checking against them read the same reply.
def read_statements(text: str) -> Statements:
    """Raises `TooLongError` for a text past the reader's limit."""
    return Statements(read(text))
