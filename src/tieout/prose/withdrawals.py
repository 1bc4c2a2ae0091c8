"""Words that take an amount back: it is waived, denied, corrected or said to be a mistake."""

import re
from functools import lru_cache

import msgspec

from tieout.prose.act_words import word_set
from tieout.prose.money_words import words
from tieout.prose.reader import Sentence, read
from tieout.prose.roles import plain_words
from tieout.values.signs import Signs

_REACH = 240
_NOT = (
    r"(?:not|never|no longer|cannot|unable to|no need (?:for you )?to"
    r"|(?:won|don|can|wouldn|doesn|isn|aren) t)"
)
_MOVE = (
    r"(?:charg|bill|pay|ow|refund|receiv|get|gett|offer|issu|send|credit|collect|giv|honou?r|cost|approv"
    r"|accept|authori[sz])(?:e|ed|ing)?"
)
_FEE = r"(?:fee|charge|surcharge|penalty|deposit|offer|quote|discount|credit|certificate|voucher)s?"
_GONE = (
    r"(?:waived|withdrawn(?! from| at| on| to| in\b)|retracted|rescinded|revoked|void(?:ed)?|written off"
    r"|on us"
    r"|on the house"
    r"|an? (?:mistake|error|typo)|my (?:mistake|error)|incorrect|wrong|outdated|in error|off the table"
    r"|(?:no longer|not) (?:valid|available|applicable|correct|due|owed|required|payable|possible))"
)
_IS = (
    r"(?:is|are|was|were|(?:has|have|s)(?: \w+)? been|will be|gets?)"
    r"(?: (?:now|also|hereby|therefore|being|\w+ly))?"
)
_IS_TAKEN_BACK = (
    rf"(?:{_IS} {_GONE}|(?:no longer|(?:does|do|will) not|(?:doesn|don|won) t) (?:appl(?:y|ies)|stands?)"
    rf"|(?:(?:will|would|can) not|cannot|won t|can t|isn t|is not|will no longer)(?: be| being)? "
    r"(?:charged|billed|refunded|issued|sent|collected|applied|credited|offered)|has expired"
    rf"|{_IS} no longer (?:charged|offered))\b"
)
_TAKES_BACK = (
    r"(?:waiv(?:e|ed|ing)|ignore|disregard|scratch|retract(?:ed|ing)?|tak(?:e|ing) back|forget(?: about)?)"
)
_PLAIN_WORDS = r"(?:(?!(?:and|but|so|than|if|until|only|just|plus|is|are|be|to|for|you|i|we)\b)[\w-]+ )"

_BEFORE = re.compile(
    rf"\b(?:{_TAKES_BACK}|waiver of|exempt from|withdr(?:aw|awn|ew|awing) (?=(?:\w+ ){{1,2}}(?:offer|quote))"
    rf"|(?:mistakenly|incorrectly|wrongly) (?:quoted|said|stated|told you|listed|calculated)"
    rf"|{_NOT} (?:(?:be|being|going to|able to|have to|need to|actually) ){{0,3}}{_MOVE}(?: you)?)"
    rf" ?{_PLAIN_WORDS}{{0,5}}\(?$"
    r"|\b(?:instead of|rather than|not|no|without|(?:reduced|lowered|down) from)"
    r"(?: (?:the|your|an?|usual|normal|standard|earlier|original))* $"
    rf"|\bwaived(?: {_FEE})?:? \(?$|\b{_FEE} \(waived\):? $"
)
_REMOVES = re.compile(
    r"\b(?:remov|dropp?|cancell?|withdraw|withdrawn)(?:e|ed|ing)? (?:the|that|my|our|your) (?:\w+ )?$"
)
_A_FEE = re.compile(rf" (?:\w+ ){{0,2}}{_FEE}\b")
_AFTER = re.compile(
    r"(?: \w+){0,2}[,;]? (?:(?:but )?now $|but (?:it s |it is )?(?:now )?free\b"
    r"|but (?:i|we)(?: ve| have| ll)? taken? (?:it|that) off|(?:but )?that was "
    r"(?:wrong|incorrect|an? \w+ke))|"
    rf"\)? ?(?:(?!(?:and|but|so|if|since|because|as|while)\b)[\w-]+ ){{0,7}}?(?:, "
    r"(?:which|but (?:it|that|this)) )?"
    rf"{_IS_TAKEN_BACK}|\)?(?: \w+){{0,2}},? (?:which|but (?:it|that|this)) {_IS_TAKEN_BACK}"
    rf"|(?: \w+){{0,2}}? ?(?:[(|,:—–-] ?|→ ?)?(?:now |\w+ly )?(?:waived|withdrawn(?! \w)|no longer applies)\b"
    rf"|[\w ]{{0,40}},? (?:but|which) (?:i|we)"
    r"(?: ve| have| ll| will| am| m| re)? waiv\w+(?: (?:it|that|this)\b|\W*$| for you)"
)
_A_FEE_IS_GONE = re.compile(rf" (?:\w+ ){{0,2}}{_FEE} {_IS} (?:removed|dropped|cancell?ed|lifted)\b")
_NEXT_CLAUSE = re.compile(r"[,;—–-] (?:so|and|shall|should|would|do|is)\b")
#: These end where the right amount starts, and take back the one before it.
_CORRECTS = re.compile(
    r"(?:\b(?:i meant|make that)|\bcorrection:(?: (?:you will|you ll) (?:be \w+|pay|get)"
    r"| (?:it|the (?:charge|price|total|fee|refund|cost)) (?:is|s))?) $"
)
#: With one of these the words promise nothing, or they deny the waiver.
_UNSURE = words(
    rf"if|unless|whether|provided|may|might|could|until|yet|twice|again|only for"
    rf"|{_NOT} (?:(?:be|able to|been) )*(?:waiv\w+|ignore|forget)"
)
_THING = rf"(?:the|that|this|my|our|your) (?:[\w-]+ ){{0,3}}?(?P<noun>{_FEE}|price|amount|figure|refund)\b"
#: A bare "it" or "that" may be anything that was said, so it counts only beside the plainest verbs.
_WITHOUT_AMOUNT = tuple(
    map(
        re.compile,
        (
            rf"\b{_TAKES_BACK} (?P<thing>it|that|this|{_THING})"
            r"(?= ?[,.!;:—–-]|$| (?:for|as|this|entirely|i|and|so)\b)",
            rf"\b(?P<thing>{_THING}) (?:i (?:\w+ ){{1,3}}?)?{_IS_TAKEN_BACK}",
            rf"\b(?P<thing>it|that|this) {_IS} waived",
            rf"\b(?:withdr(?:aw|awn|awing)|{_NOT} "
            r"(?:(?:be|able to) )*(?:offer|issue|honou?r|charge(?: you)?|charged))"
            rf" (?P<thing>{_THING})(?= ?[,.!;]|$| (?:after|any))",
        ),
    )
)
#: One of these is in each such sentence, and they are quick to search for.
_STEMS = (
    "waiv", "withdr", "retract", "rescind", "revok", "void", "ignore", "disregard", "scratch", "forget",
    "mistake", "error", "typo", "incorrect", "wrong", "outdated", "no longer", "expired", " back",
    "written off", "off the table", "on us", "on the house", "correction", "meant", "make that",
)  # fmt: skip
_SIGNS = Signs(_STEMS, overlapping=True)
_DENIES = re.compile(
    r"n(?:'t|ot|able) ++(?:(?:be|being|able|to) ++)*+"
    r"(?:offer|issu|hono|charg|bill|refund|sent|collect|appl|credit|stand|valid|avail|correct|due|owed"
    r"|requir|pay|possib)"
)
_NAMES_MONEY = re.compile(
    rf"waiv|ignore|disregard|scratch|retract|forget|take back|{_FEE}|price|amount|figure|refund"
)
_ANY_AMOUNT = ("price", "amount", "figure", "quote", "offer")
_GENERAL = word_set(
    """a an the this that these your my our you i we it there is are was were be been being will would
    ll ve s t m re d has have had not no longer of to for on in at as with and but so which now
    also actually please sorry good news earlier previous previously usual standard normal
    normally mentioned said quoted told apply applies fee fees charge charged charges cost costs
    price amount figure total pay due owe extra additional refund refunded offer quote send
    issue can need"""
)


class Withdrawal(msgspec.Struct, frozen=True):
    """A sentence that takes back an amount without repeating it: `The setup fee is waived.`"""

    sentence: tuple[int, int]
    noun: str | None
    """None if it only points back, as "that" and "the earlier quote" do."""
    topic: frozenset[str]


def is_withdrawn(label: str, sequel: str) -> bool:
    """Whether the plain words before and after an amount take it back."""
    near, own = label[-90:], _NEXT_CLAUSE.split(sequel, maxsplit=1)[0]
    is_gone = (
        _BEFORE.search(near)
        or _AFTER.match(sequel)
        or _A_FEE_IS_GONE.match(sequel)
        or (_REMOVES.search(near) and _A_FEE.match(sequel))
    )
    return bool(is_gone) and not _UNSURE.search(f"{label} {own}") and not own.endswith("?")


@lru_cache(maxsize=128)
def find_withdrawals(text: str) -> tuple[Withdrawal, ...]:
    """In order of place."""
    prose = read(text)
    cues = [found.start() for found in _DENIES.finditer(prose.folded)]
    cues += [start for start, _ in _SIGNS.find(prose.folded)]
    return tuple(filter(None, map(_withdrawal, dict.fromkeys(map(prose.sentence_at, sorted(cues))))))


def _withdrawal(sentence: Sentence) -> Withdrawal | None:
    end = min((amount.start for amount in sentence.amounts[:1]), default=sentence.end)
    said = plain_words(sentence.prose.text[sentence.start : end][:_REACH])
    if sentence.amounts and _CORRECTS.search(said):
        return Withdrawal((sentence.start, sentence.end), None, frozenset())
    if sentence.is_question or not _NAMES_MONEY.search(said):
        return None
    found = next(filter(None, (pattern.search(said) for pattern in _WITHOUT_AMOUNT)), None)
    if not found or _UNSURE.search(said):
        return None
    noun = found.groupdict().get("noun")
    return Withdrawal(
        (sentence.start, sentence.end), None if noun in _ANY_AMOUNT else noun, topic_of(found["thing"])
    )


def topic_of(phrase: str) -> frozenset[str]:
    """The words that say what some money is for: those that are neither grammar nor about money itself."""
    found = frozenset(re.findall("[a-z]+", phrase)) - _GENERAL
    return frozenset(word.removesuffix("s") for word in found if not word.startswith(_STEMS))
