"""Whether words are the writer's own assertion, and not a condition, a denial, a report or a draft."""

import re
from functools import lru_cache

from tieout.prose import act_words as words
from tieout.prose.reader import Prose, Sentence

_REACH = 400
#: Where one clause ends and another begins.
BREAK = re.compile(
    r"; |,? (?:but|however|so|because|although|while|whereas)[ ,]| [-–—] |—|,? (?:as|since) (?=you|it|the"
    r"|there)"
    r"|, (?=(?:and )?(?:i|we|you)\b)"
)
DENIAL = re.compile(rf"\b(?:{words.DENIALS})\b(?![,.] |!| worries| problem| longer| only)")
_CONDITION = re.compile(rf"\b(?:{words.CONDITIONS})\b(?:[^,;]|,\d)*$|^(?:if|unless|suppose|imagine)\b")
_REPORT = re.compile(rf"\b(?:{words.REPORTS})(?!\w)(?!.*\b(?:but|so|and) (?:i|we)\b)")
_NOT_YET = re.compile(r"\b(?:will|would|can|could|should|may(?! \d)|might|to be|going to)\b|'ll\b")
_DRAFT, _SALUTATION = re.compile(words.DRAFTS), re.compile(words.SALUTATIONS)
# Before "I" or "we", these openings set no condition and report nobody's words.
_PREAMBLE = re.compile(r"^(?:after \w+ing\b|as you (?:said|mentioned|stated),)(?=(?:(?! that ).)* [iw]$)")


def is_unqualified(sentence: Sentence, position: int) -> bool:
    """Whether nothing earlier in the sentence takes back what is said at this offset, and no mark does."""
    prose = sentence.prose
    before = prose.folded[max(sentence.start, position - _REACH) : position]
    before = _PREAMBLE.sub("", before)
    if _CONDITION.search(before) or _REPORT.search(before) or DENIAL.search(_clause(before)):
        return False
    return not prose.is_set_apart(position)


def is_asserted(sentence: Sentence, position: int) -> bool:
    """Whether the words at this offset say how things are, rather than how they may or will be."""
    before = sentence.prose.folded[max(sentence.start, position - _REACH) : position]
    if sentence.is_question or _NOT_YET.search(_clause(before).rpartition("confirm")[2]):
        return False
    return position < draft_start(sentence.prose) and is_unqualified(sentence, position)


@lru_cache(maxsize=16)
def draft_start(prose: Prose) -> int:
    """Where a draft or a sample begins that is set apart by no marks. Without one, the text's length."""
    openings = prose.lead_ins(_DRAFT)
    if "\n" in prose.folded and (found := _SALUTATION.search(prose.folded)):
        openings.append((found.start(), found.end() - 1))
    return min(openings)[1] if openings else len(prose.text)


def _clause(before: str) -> str:
    return BREAK.split(before)[-1].rpartition(", ")[2]
