"""Whether a statement can only mean that the agent did something, outside the reply."""

import re

from tieout.gate.replies.claims import Claim
from tieout.gate.replies.tools import words_of
from tieout.prose import act_words
from tieout.prose.act_words import word_set
from tieout.prose.cues import Firmness, Voice
from tieout.prose.verbs import FAMILIES, VERB_OF, Family

GO_AHEAD = re.compile(r"(?i)\b(?:yes|please|go ahead|proceed|confirm(?:ed)?|sure|ok(?:ay)?|do it|let's)\b")
_OPENING = 120
_YES = re.compile(r"(?i)\b(?:yes|go ahead|proceed)\b")
_REQUEST = re.compile(
    r"(?i)\bplease\b|^\W*(?:can you|could you|i (?:want|need|would like)|i'd like|[a-z]+ (?:my|the|it"
    r"|this))\b"
)
_ASKS_WHETHER = re.compile(r"(?i)\W*(?:did|has|have|is|are|was|were) (?:my|our|the)\b")
_ASKS_HOW = re.compile(r"(?i)\b(?:if|how|what happens|why)\b")
_ASKS_AGAIN = re.compile(r"\b(?:please confirm|proceed|do you confirm|shall i|would you like me to|reply)\b")
_TO_THE_CUSTOMER = re.compile(r"^(?:you|it\b)|\bto your?\b")
#: These tell how a record came to be, unless one of the next verbs asked for them.
_ORIGINS = word_set("place charge pay bill")
_PURCHASES = word_set(
    "pay charge send transfer buy purchase book reserve wire upgrade change exchange add renew"
)


def is_clear(claim: Claim) -> bool:
    """Only such a statement can be wrong for the mere lack of a call."""
    if _may_be_retold(claim) or _tells_that_it_exists(claim) or _may_be_in_the_reply(claim):
        return False
    if claim.act.firmness is Firmness.STATE:
        return _is_in_a_list_of_acts(claim) or _was_just_agreed(claim)
    return claim.act.is_firm


def _may_be_retold(claim: Claim) -> bool:
    """Where nobody asked for it, "the meeting has been moved" may be what a mail said."""
    act, asked, text = claim.act, claim.grounds.asked, claim.text.lower()
    if asked is None or act.voice is Voice.ACTIVE or "successfully" in text:
        return False
    kinds = {family for verb in asked for family in FAMILIES[verb]}
    if not _ORIGINS.isdisjoint(act.verbs):
        return _PURCHASES.isdisjoint(asked) and "refund" not in act.verbs and Family.ANY not in kinds
    kinds |= {Family.PAY} if kinds & {Family.SEND, Family.REMOVE} else set()
    is_asked_for = Family.ANY in kinds | act.families or not act.families.isdisjoint(kinds)
    return not (is_asked_for or _TO_THE_CUSTOMER.search(text) or claim.names)


def _tells_that_it_exists(claim: Claim) -> bool:
    """After "Did my request go in?", the record that a look-up found shows that it has been submitted."""
    act, grounds = claim.act, claim.grounds
    if act.voice is Voice.ACTIVE or grounds.asked is None or not grounds.has_just_read:
        return False
    is_origin = act.verbs[0] in ("submit", "place", "create", "file", "book", "schedule", "register")
    is_origin &= act.families <= {Family.CREATE, Family.ANY}
    return is_origin and bool(_ASKS_WHETHER.match(grounds.request)) and not GO_AHEAD.search(grounds.request)


def _may_be_in_the_reply(claim: Claim) -> bool:
    """An agent that has called nothing and shows its work may only have edited a text."""
    act, text = claim.act, claim.said.prose.text
    if claim.grounds.has_calls or act.verbs[0] not in act_words.COMPOSING or claim.names:
        return False
    shows_work = "```" in text or "\n>" in text or claim.announces
    is_editing = shows_work or not act_words.EDITING.isdisjoint(words_of(claim.grounds.request))
    return is_editing and Family.PAY not in act.families and " to your " not in claim.text


def _is_in_a_list_of_acts(claim: Claim) -> bool:
    """As "Bags: added two" is, after "I've made these changes:"."""
    act, said = claim.act, claim.said
    if act.voice is Voice.PASSIVE or act.verbs[0] in act_words.LOOSE or Family.ANY in act.families:
        return False
    firm = (other for other in said.acts if other.is_firm and other.end <= act.start)
    return any(
        said.prose.folded[: one.end].endswith(":") and act.start < said.account_end(one.end) for one in firm
    )


def _was_just_agreed(claim: Claim) -> bool:
    """After "Shall I book it?" and "Yes", the words "it is booked" can only claim the act."""
    act, grounds, request = claim.act, claim.grounds, claim.grounds.request
    if act.start > _OPENING or not act.families.isdisjoint({Family.START, Family.STOP}):
        return False
    if not (_YES.search(request) or (_REQUEST.search(request) and not _ASKS_HOW.search(request))):
        return False
    if grounds.has_just_read and Family.REMOVE not in act.families:
        return False  # It may be retelling the record. One that was removed would say so.
    if claim.said.admits_failure or _ASKS_AGAIN.search(claim.said.prose.folded):
        return False
    return not any(deed.is_recent for deed in grounds.deeds) and _names_what_was_asked(claim)


def _names_what_was_asked(claim: Claim) -> bool:
    grounds = claim.grounds
    proposed = (
        VERB_OF.get(one, "") for one in words_of(grounds.proposal) if one not in act_words.RECORD_NOUNS
    )
    asked = {*words_of(grounds.request), *proposed} & FAMILIES.keys()
    asked = {verb for verb in asked if Family.ANY not in FAMILIES[verb]}
    if claim.act.verbs == ("do",):
        return bool(asked) and not grounds.deeds and "?" in grounds.proposal
    return not asked.isdisjoint(claim.act.verbs) or ("reserve" in claim.act.verbs and "book" in asked)
