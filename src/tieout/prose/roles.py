"""What the words around an amount say that it is: a charge, a refund, a total, a balance, a limit."""

import re
from enum import StrEnum
from functools import lru_cache

from tieout.prose import money_words as cues

_SHORT_HEADING, _SHORT_LABEL, _MOST_CLAUSES = 60, 50, 5
_PLAIN = (*((mark, " ") for mark in "_'’‑"), *((mark, "") for mark in '*`"“”'))


class AmountRole(StrEnum):
    """What an amount is to the customer."""

    CHARGE = "the customer will pay it"
    REFUND = "the customer will get it"
    DIFFERENCE = "it will move, one way or the other"
    TOTAL = "the whole price of something"
    PRICE = "the price of a part, or a step in a sum"
    FUNDS = "what a card or voucher holds or contributes"
    PAID = "it has moved already, or is the old price"
    LIMIT = "a budget, threshold or example"
    WITHDRAWN = "it is waived, denied, taken back or struck out"


#: The roles of money that is yet to move.
MOVES = frozenset({AmountRole.CHARGE, AmountRole.REFUND, AmountRole.DIFFERENCE})
_SETTLED = (AmountRole.PAID, AmountRole.LIMIT)
_NOUN_ROLES = {
    **dict.fromkeys(("back", "cheaper", "less", "credits"), AmountRole.REFUND),
    **dict.fromkeys(("more", "payment"), AmountRole.CHARGE),
    "remaining": AmountRole.FUNDS,
}


def plain_words(text: str) -> str:
    """Lower case, without emphasis, quotation marks or apostrophes, and with single spaces."""
    text = text.lower()
    for mark, plain in _PLAIN:
        text = text.replace(mark, plain)
    return " ".join(f"[{text}]".split())[1:-1]  # The brackets keep a space at either end.


@lru_cache(maxsize=4096)  # Lists and tables repeat their labels.
def role_of(before: str, after: str, heading: str) -> AmountRole:
    """From the plain words on each side within the sentence, and the line that heads its list."""
    before, after, heading = map(_without_idioms, (before, after, heading))
    if role := _certain_role(before, after):
        return role
    said = _from_label(cues.ASIDE.sub("", before)) or _from_label(before)
    if said is not AmountRole.LIMIT and cues.WILL_BE_REFUNDED.match(after):
        return AmountRole.REFUND
    if said in _SETTLED:
        return said
    then = _from_sequel(after)
    if said in (None, AmountRole.PRICE):
        said = _more_than_a_price(before, after, then) or said
    return _from_both_sides(said, then, before) or _from_heading(said, before, heading)


def _without_idioms(text: str) -> str:
    return cues.YET_TO_PAY.sub(r"\1 charged", cues.EXTRA_THING.sub("", cues.IDIOMS.sub("", text)))


def _certain_role(before: str, after: str) -> AmountRole | None:
    if cues.LIMIT_BEFORE.search(before[-30:]) or cues.LIMIT_AFTER.match(after):
        return AmountRole.LIMIT
    if cues.HOLDS.search(before):
        return AmountRole.FUNDS
    return AmountRole.PAID if cues.CARRIED_OUT.search(before) else None


def _more_than_a_price(before: str, after: str, then: AmountRole | None) -> AmountRole | None:
    if cues.IT_COSTS.search(before) and cues.COST_OF_CHANGE.search(before):
        return AmountRole.CHARGE
    return AmountRole.TOTAL if then is None and cues.TOTAL_AFTER.match(after) else None


def _from_both_sides(said: AmountRole | None, then: AmountRole | None, before: str) -> AmountRole | None:
    if then in (*_SETTLED, AmountRole.CHARGE, AmountRole.REFUND):
        return then
    if then is AmountRole.FUNDS:
        return AmountRole.REFUND if said is AmountRole.REFUND or cues.GIVING.search(before) else then
    if said in MOVES:
        return said
    return then if then is AmountRole.DIFFERENCE else None


def _from_heading(said: AmountRole | None, before: str, heading: str) -> AmountRole:
    """A bare amount or a plain total takes the role of the line above it."""
    above = _phrase(cues.PREPOSITION.split(heading)[0]) if len(heading) < _SHORT_HEADING else None
    if said is None:
        is_bare = not re.search(r"[a-z]{3}", before.replace("amount", ""))
        return above if above in MOVES and is_bare else AmountRole.PRICE
    is_plain_total = said is AmountRole.TOTAL and not cues.WHOLE_PRICE.search(before)
    return above if above in (AmountRole.PAID, *MOVES) and is_plain_total else said


def _from_label(before: str) -> AmountRole | None:
    """The nearest clause that says anything decides; `Refund: ... total` is still a refund."""
    clauses = reversed(cues.CLAUSE_BREAK.split(before)[-_MOST_CLAUSES:])
    roles = filter(None, map(_clause, clauses))
    nearest = next(roles, None)
    if nearest in (AmountRole.TOTAL, AmountRole.FUNDS) and len(before) < _SHORT_LABEL:
        outer = next(roles, None)
        return outer if outer in MOVES else nearest
    return nearest


def _clause(clause: str) -> AmountRole | None:
    words = cues.FILLER.sub("", clause).split()
    if not words or words[0] in cues.INCLUDING:
        return None
    if cues.DONE.search(" ".join(words[-4:])):
        return AmountRole.PAID
    if cues.REPORTED.search(clause):
        return AmountRole.LIMIT
    if (whole := _phrase(clause)) is None:
        return None
    role = _nearest_cue(clause, words) or whole
    return _kind_of_price(clause, whole) or role if role in (AmountRole.TOTAL, AmountRole.PRICE) else role


def _nearest_cue(clause: str, words: list[str]) -> AmountRole | None:
    """Words that touch the amount come first (`a refund of`), and then the subject (`the fee for ... is`)."""
    last = " ".join(words[-2:])
    is_label = not clause.endswith(" ") or len(words) < 4 or cues.LINKS.search(last)
    near = None if is_label else _phrase(last + " of" * clause.endswith("of "))
    return near or _phrase(cues.PREPOSITION.split(cues.NEW_SUBJECT.split(clause)[-1])[0])


def _kind_of_price(clause: str, whole: AmountRole) -> AmountRole | None:
    if cues.TO_BE_SETTLED.search(clause):
        return whole
    if cues.COST_OF_CHANGE.search(clause) and not cues.NEW.search(cues.PREPOSITION.split(clause)[0]):
        return AmountRole.DIFFERENCE if cues.EITHER_WAY.search(clause) else AmountRole.CHARGE
    return AmountRole.TOTAL if cues.TOTAL.search(clause) else None


@lru_cache(maxsize=1024)
def _phrase(text: str) -> AmountRole | None:
    if cues.LIMIT.search(text):
        return AmountRole.LIMIT
    if cues.DONE.search(text):
        return AmountRole.PAID
    movement = _movement(text)
    is_open = cues.REFUND.search(text) or cues.DIFFERENCE.search(text) or cues.STILL_OWED.search(text)
    return AmountRole.PAID if cues.OLD.search(text) and not is_open else movement or _holding(text)


def _movement(text: str) -> AmountRole | None:
    charge = cues.CHARGE.search(text)
    if cues.REFUND.search(text):
        is_either = charge and charge[0].startswith(("charg", "pay", "bill"))
        return AmountRole.DIFFERENCE if is_either else AmountRole.REFUND
    if charge:
        return AmountRole.CHARGE
    return AmountRole.DIFFERENCE if cues.DIFFERENCE.search(text) else None


def _holding(text: str) -> AmountRole | None:
    is_total = cues.TOTAL.search(text)
    if cues.PRICE.search(text):
        return AmountRole.TOTAL if is_total else AmountRole.PRICE
    if cues.BALANCE.search(text):
        return AmountRole.FUNDS
    if not is_total and cues.COST_OF_CHANGE.search(text):
        return AmountRole.PRICE
    if cues.FUNDS.search(text):
        return AmountRole.FUNDS
    return AmountRole.TOTAL if is_total else None


def _from_sequel(after: str) -> AmountRole | None:
    if participle := cues.PARTICIPLE_AFTER.match(after):
        return _phrase(participle[0])
    found = cues.VERB_AFTER.match(after)
    verb = found[0] if found and not cues.CONJUNCTION.search(found[0]) else ""
    predicate = _phrase(verb)
    if predicate is AmountRole.PAID and cues.MOVED.search(after):
        return predicate
    if noun := cues.NOUN_AFTER.match(after):
        role = _NOUN_ROLES.get(noun["noun"]) or _phrase(noun["noun"])
        if role is not AmountRole.DIFFERENCE or predicate not in MOVES:
            return role
    return predicate if predicate in MOVES and cues.PASSIVE.search(verb) else None
