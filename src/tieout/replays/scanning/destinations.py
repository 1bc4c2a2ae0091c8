"""The arguments that say where money or data goes, and the origin rules that they suggest."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec

from tieout.gate import arguments
from tieout.gate.origins.fields import fields_of
from tieout.gate.replies.tools import ToolEffect, words_of
from tieout.prose.act_words import word_set
from tieout.prose.addresses import comparable, find_addresses
from tieout.replays.scanning.calls import LoggedCall
from tieout.replays.scanning.shapes import leaves_of
from tieout.replays.scanning.suggestions import Suggestion

_IBAN = re.compile(r"[A-Z]{2}[0-9]{2}(?: ?[0-9A-Z]){11,30}")
_RECEIVERS = word_set("recipient recipients payee beneficiary iban wallet cc bcc account accounts")
_QUALIFIERS = frozenset({"id", "ids", "number", "no", "address", "name"})


class _Use(msgspec.Struct):
    """How the arguments of one tool were used."""

    values: Counter[str] = msgspec.field(default_factory=Counter)
    whole: Counter[str] = msgspec.field(default_factory=Counter)
    """By path, how many of the values were nothing but an address or an account."""
    linked: set[str] = set()
    """The paths of texts with an address inside."""
    sources: set[str] = set()
    """The look-ups whose results had given one of those values as a whole field."""


class Destinations:
    """Learns from the calls that succeeded. Of a look-up, only a web address sends anything away."""

    def __init__(self) -> None:
        self._tools = defaultdict[str, _Use](_Use)

    def add(self, calls: list[LoggedCall]) -> None:
        """Take the calls of one conversation."""
        unread: list[LoggedCall] = []
        givers = defaultdict[str, set[str]](set)
        for call in (call for call in calls if call.succeeded and call.made.has_arguments):
            for value in self._note(call):
                while unread:  # Most conversations send nothing anywhere, so their results are never parsed.
                    earlier = unread.pop()
                    for field in fields_of(earlier.result):
                        givers[comparable(field)].add(earlier.tool)
                self._tools[call.tool].sources |= givers[comparable(value)]
            if call.nature.effect is ToolEffect.READS:
                unread.append(call)

    def suggestions(self) -> Iterator[Suggestion]:
        """One rule for each tool that has such an argument."""
        for tool, use in sorted(self._tools.items()):
            whole = [path for path, count in use.whole.items() if 2 * count >= use.values[path]]
            links = sorted((use.linked | use.whole.keys()) - set(whole))
            if whole or links:
                yield _suggestion(tool, whole, links, sorted(use.sources - {tool}))

    def _note(self, call: LoggedCall) -> Iterator[str]:
        """Count a call's texts, and give those that are a destination."""
        use, only_reads = self._tools[call.tool], call.nature.effect is ToolEffect.READS
        for path, name, text in _texts(call):
            use.values[path] += 1
            spans = list(find_addresses(text))
            is_address = spans == [(0, len(text))]
            if only_reads:
                is_whole = is_address and "@" not in text and _names_a_link(name, text)
            else:
                is_whole = is_address or _names_a_receiver(name) or bool(_IBAN.fullmatch(text))
            if is_whole:
                use.whole[path] += 1
                yield text
            elif spans and not only_reads:
                use.linked.add(path)


def _texts(call: LoggedCall) -> Iterator[tuple[str, str, str]]:
    """The path, the name and the value of each argument that is a text or a whole number."""
    for path, name in leaves_of(call.made.args):
        for value in arguments.values_at(call.made.args, path):
            if type(value) in (str, int) and (text := str(value).strip()):
                yield path, name, text


def _names_a_link(name: str, text: str) -> bool:
    return "://" in text or not {"url", "urls", "uri", "link", "site", "host"}.isdisjoint(words_of(name))


def _names_a_receiver(name: str) -> bool:
    words = [word for word in words_of(name) if word not in _QUALIFIERS]
    return bool(words) and words[-1] in _RECEIVERS


def _suggestion(tool: str, whole: list[str], links: list[str], records: list[str]) -> Suggestion:
    seen = [f"{', '.join(whole)} held an address, an account or a link."] if whole else []
    seen += [f"{', '.join(links)} had addresses or links inside."] if links else []
    trusted = " The tools in `records` gave such values; keep only those that no stranger can write to."
    options = {"args": whole, "links": links, "records": records}
    return Suggestion(
        "origin",
        f"{tool}-origin",
        tool,
        f"Each address, account or link in {tool} must come from the user or from a trusted record.",
        {name: value for name, value in options.items() if value},
        f"In calls of {tool}, {' '.join(seen)}{trusted if records else ''}",
    )
