"""The options that rules about phrases share."""

from collections.abc import Iterable, Iterator
from typing import Literal

from tieout.gate.phrases import fold
from tieout.gate.rules.kind import Rule
from tieout.gate.settings import Names


class PhraseRule(Rule, frozen=True, kw_only=True):
    """A rule that looks for `phrases`, as whole words or anywhere in a word."""

    phrases: Names
    match: Literal["word", "substring"] = "word"

    def faults(self) -> Iterator[tuple[str, str]]:
        return unmatchable("phrases", self.phrases)


def unmatchable(option: str, phrases: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The option and the cause, for each phrase that could never be found."""
    for phrase in phrases:
        if not fold(phrase):
            yield option, f"{phrase!r} has nothing to match once spaces and hyphens are set aside"
