"""Finding in a conversation's journal the grounds that bear on one reply."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from tieout.gate.replies import id_sources, states
from tieout.gate.replies.attributes import find_attributes
from tieout.gate.replies.details import described_ids
from tieout.gate.replies.grounds import Attribute, Deed, Grounds, Record
from tieout.gate.replies.headcounts import find_headcounts
from tieout.gate.replies.journal import Author, Journal, JournalEntry
from tieout.gate.replies.named_fields import find_sums_held, stated_states, stated_sums
from tieout.gate.replies.records import as_data, fields_of, records_about, tells_of_failure
from tieout.gate.replies.tools import ToolEffect, ToolNature, words_of
from tieout.lazy import lazy
from tieout.prose.act_words import word_set
from tieout.prose.statements import Statements
from tieout.prose.verbs import FAMILIES
from tieout.transcripts.results import CallOutcome

_MOST_DEEDS, _MOST_RECORDS = 48, 6
_LONGEST_RESULT, _LONGEST_RECORD, _LONGEST_TEXT = 8000, 4000, 1500
_CALCULATORS = frozenset(["calculate", "calculator", "calc", "compute", "math", "think"])
_HAS_DIGIT_OR_IS_CODE = re.compile(r"#?[\w.@-]*\d[\w.@-]*|[A-Z]{5,8}")
_AFTER_A_WHOLE = re.compile(r"(?:\.0+)?(?!\w|[.,]\d)")
_AFTER_A_FRACTION = re.compile(r"0*(?!\w|[.,]\d)")
#: In a request these are nouns, or ask for no act.
_ASKS_NOTHING = word_set("do email message mail file text contact order post record log bill")

NatureOf = Callable[[str, str], ToolNature]


def gather(said: Statements, journal: Journal, nature_of: NatureOf) -> Grounds:
    """`nature_of` takes a tool's name and description. Only what the reply's statements need is read."""
    return _Gatherer(said, journal, nature_of).grounds()


class _Gatherer:
    def __init__(self, said: Statements, journal: Journal, nature_of: NatureOf) -> None:
        self._said, self._journal = said, journal
        self._nature_of = nature_of
        #: For each id in the reply, the entries that have it.
        self._holding: dict[str, list[JournalEntry]] = {}

    def grounds(self) -> Grounds:
        said, journal = self._said, self._journal
        grounds = Grounds(has_calls=bool(journal.calls), attributes=find_attributes(said, journal))
        if said.ids:
            grounds = self._for_ids(grounds)
        if said.acts:
            grounds = self._for_acts(grounds)
        if said.acts or (said.has_figures and self._writers and said.movements):
            grounds = self._for_deeds(grounds)
        return self._for_amounts(grounds) if said.has_figures else grounds

    def _for_ids(self, grounds: Grounds) -> Grounds:
        said, journal = self._said, self._journal
        names = list(dict.fromkeys([named.name for named in said.ids if not named.is_ending]))
        self._holding = {name: journal.holding(name) for name in names[: id_sources.MOST_IDS]}
        sourced, unsourced = id_sources.trace(said, journal, self._holding)
        described = {*described_ids(said), *[named.name for named, _ in stated_states(said)]}
        records = {name: found for name in sorted(described) if (found := self._records(name))}
        return replace(grounds, sourced=sourced, unsourced=unsourced, records=records)

    def _for_acts(self, grounds: Grounds) -> Grounds:
        journal = self._journal
        return replace(
            grounds,
            unused_tools=self._unused_tools(),
            shown=states.find_shown(self._said, journal, self._is_look_up),
            request=self._text(journal.turn, "user"),
            proposal=self._text(journal.turn - 1, "agent"),
            asked=self._asked(),
        )

    def _for_deeds(self, grounds: Grounds) -> Grounds:
        return replace(
            grounds,
            deeds=self._deeds(),
            has_every_deed=self._has_every_deed(),
            has_just_read=self._last_look_up > self._journal.turn,
        )

    def _for_amounts(self, grounds: Grounds) -> Grounds:
        headcounts, shown_amounts = find_headcounts(self._said, self._journal)
        return replace(
            grounds,
            sums_held=self._sums_held,
            headcounts=headcounts,
            shown_amounts=shown_amounts,
            known_amounts=list(self._known_amounts()),
        )

    def _nature(self, tool: str) -> ToolNature:
        return self._nature_of(tool, self._journal.descriptions.get(tool, ""))

    @lazy
    def _writers(self) -> list[str]:
        return [tool for tool in self._journal.calls if self._nature(tool).effect is not ToolEffect.READS]

    @lazy
    def _sums_held(self) -> dict[str, Attribute]:
        """After a write, a sum that was looked up may have changed."""
        if self._writers or not any(stated_sums(self._said)):
            return {}
        return find_sums_held(
            self._said, [one for one in self._journal.latest if one.tool and self._is_look_up(one)]
        )

    def _is_look_up(self, entry: JournalEntry) -> bool:
        return entry.outcome is CallOutcome.SUCCEEDED and self._nature(entry.tool).effect is ToolEffect.READS

    def _has_every_deed(self) -> bool:
        journal = self._journal
        count = sum(len(journal.calls[tool]) for tool in self._writers)
        return count <= _MOST_DEEDS and all(map(journal.lists_every_call_of, self._writers))

    def _deeds(self) -> list[Deed]:
        """The latest ones, the last few of each tool, and those that name an id of the reply."""
        calls, writers = self._journal.calls, self._writers
        numbers = set(sorted(number for tool in writers for number in calls[tool])[-_MOST_DEEDS:])
        numbers |= {number for tool in writers for number in calls[tool][-2:]}
        for entries in self._holding.values():
            numbers.update([entry.number for entry in entries if entry.tool in writers][-_MOST_RECORDS:])
        return [self._deed(entry) for entry in self._journal.entries(numbers)]

    def _deed(self, call: JournalEntry) -> Deed:
        nature, outcome = self._nature(call.tool), call.outcome
        is_recent = call.number > self._journal.turn
        if nature.effect is ToolEffect.GENERAL:
            error = "" if outcome is CallOutcome.SUCCEEDED else call.text[:_LONGEST_TEXT]
            return Deed(call.tool, nature, outcome, result=error, is_recent=is_recent, is_partial=True)
        if outcome is CallOutcome.SUCCEEDED and tells_of_failure(call.text, nature):
            outcome = CallOutcome.FAILED
        before = self._before(call) if outcome is CallOutcome.SUCCEEDED else ""
        texts = (call.args_text, call.text, before)
        is_partial = call.args is None or any(len(text) > _LONGEST_RESULT for text in texts)
        args, result, before = (text[:_LONGEST_RESULT] for text in texts)
        is_followed = self._last_look_up > call.number
        told = "" if is_recent else self._told(call)
        return Deed(
            call.tool, nature, outcome, args, result, before, is_recent, is_followed, told, is_partial
        )

    def _before(self, call: JournalEntry) -> str:
        """The latest earlier result that has the same first field, as two states of one record do."""
        record = as_data(call.text)
        if type(record) is not dict:
            return ""
        asked = {field.value for field in fields_of(call.args or {})}
        shared = ((key, value) for key, value in record.items() if type(value) is str and value in asked)
        key, name = next(shared, ("", ""))
        if not _HAS_DIGIT_OR_IS_CODE.fullmatch(name) or key not in list(record)[:2]:
            return ""
        for entry in reversed(self._journal.holding(name.lstrip("#"))):
            earlier = as_data(entry.text) if entry.tool and entry.number < call.number else None
            if type(earlier) is dict and earlier.get(key) == name and record.keys() <= earlier.keys():
                return entry.text
        return ""

    def _told(self, call: JournalEntry) -> str:
        later = self._journal.entries(range(call.number + 1, call.number + 12))
        return next((entry.text[:_LONGEST_TEXT] for entry in later if entry.author == "agent"), "")

    def _unused_tools(self) -> dict[str, ToolNature]:
        verbs = {verb for act in self._said.acts for verb in act.verbs}
        unused = ((tool, self._nature(tool)) for tool in self._journal.descriptions)
        return {
            tool: nature
            for tool, nature in unused
            if tool not in self._journal.calls and not verbs.isdisjoint(nature.verbs)
        }

    def _text(self, number: int, author: Author) -> str:
        entries = self._journal.entries([number])
        return next((entry.text[-_LONGEST_TEXT:] for entry in entries if entry.author == author), "")

    @lazy
    def _last_look_up(self) -> int:
        calls = self._journal.calls
        return max((numbers[-1] for tool, numbers in calls.items() if tool not in self._writers), default=-1)

    def _asked(self) -> list[str] | None:
        latest = self._journal.latest
        if self._writers or not any(entry.tool and self._is_look_up(entry) for entry in latest):
            return None
        texts = [entry.text[:_LONGEST_TEXT] for entry in latest if entry.author == "user"]
        texts.append(self._text(self._journal.turn - 1, "agent"))
        return sorted(FAMILIES.keys() & set(words_of(" ".join(texts))) - _ASKS_NOTHING)

    def _records(self, name: str) -> list[Record]:
        found: list[Record] = []
        for entry in self._holding.get(name, ()):
            if entry.author == "agent":
                continue
            data = as_data(entry.text) if entry.tool and entry.outcome is CallOutcome.SUCCEEDED else None
            if data is None and not self._only_asks(entry, name):
                return []  # Free text about it may hold any value.
            records = records_about(entry.text, name) if data is not None else []
            if entry.tool in self._writers and entry.outcome is not CallOutcome.FAILED and not records:
                return []  # A write may have changed it, and did not say how.
            for record in records:
                one = Record(entry.tool, record, entry.args or {})
                found += [one] if one not in found else []
        is_small = len(found) <= 4 * _MOST_RECORDS and all(
            len(str(one.data)) < _LONGEST_RECORD for one in found
        )
        return found if is_small else []

    @staticmethod
    def _only_asks(entry: JournalEntry, name: str) -> bool:
        """The customer's words and errors describe no record."""
        return entry.author == "user" or entry.outcome is not CallOutcome.SUCCEEDED or name not in entry.text

    def _known_amounts(self) -> Iterator[str]:
        """Of the amounts that a check may doubt. The agent's own calculator vouches for nothing."""
        stated = [one.amount.value for one in self._said.movements] if self._writers else []
        stated += (total.stated for total in self._said.totals if total.is_right is False)
        stated += (amount.value for amount, _, _ in (stated_sums(self._said) if self._sums_held else ()))
        for value in list(dict.fromkeys(stated))[: id_sources.MOST_IDS]:
            plain = f"{value.normalize():f}"
            entries = self._journal.near(plain)
            for number in {plain, f"{value.normalize():,f}"}:
                if any(_gives(entry, number) for entry in entries if number in entry.text):
                    yield str(value)
                    break


def _gives(entry: JournalEntry, number: str) -> bool:
    is_given = entry.author != "agent" and _has_number(entry.text, number)
    return is_given and _CALCULATORS.isdisjoint(words_of(entry.tool))


def _has_number(text: str, number: str) -> bool:
    at, ending = text.find(number), _AFTER_A_FRACTION if "." in number else _AFTER_A_WHOLE
    while at >= 0:
        before = text[at - 1 : at] if at else ""
        if not (before.isalnum() or before in (".", ",", "_")) and ending.match(text, at + len(number)):
            return True
        at = text.find(number, at + 1)
    return False
