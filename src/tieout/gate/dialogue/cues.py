"""What the words around an amount say that it is: a charge, a refund, a total, a balance, a limit."""

import re
from enum import Enum
from functools import lru_cache


class AmountRole(Enum):
    CHARGE = "the customer will pay it"
    REFUND = "the customer will get it"
    DIFFERENCE = "it will move, one way or the other"
    TOTAL = "the whole price of something"
    PRICE = "the price of a part, or a step in a sum"
    FUNDS = "what a card or voucher holds or contributes"
    PAID = "it has moved already, or is the old price"
    LIMIT = "a budget, threshold or example"


MOVES = frozenset({AmountRole.CHARGE, AmountRole.REFUND, AmountRole.DIFFERENCE})


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


_INSTRUMENT = r"(?:gift |credit |debit )?cards?|certificates?|vouchers?|wallet|paypal|visa|mastercard|amex"
_PERSON = r"passenger|person|pax|travell?er|guest|adult|child|head|ticket|seat|attendee|member"

#: Phrases that hold a cue's word without its meaning.
_IDIOMS = _words(
    r"(?:(?:original|same|previous|current|existing) )?"
    r"(?:(?:payment|refund) (?:method|option|source|detail|information)s?|(?:form|method) of payment)"
    r"|(?:no|without(?: any)?|not an?|any) (?:additional |extra |further |change )?"
    r"(?:charge|fee|cost|refund)s?|free of charge|due to"
    r"|(?:extra|additional) (?=(?:checked )?(?:bag|item|night|leg|seat|passenger|option|flight))"
    r"|(?:compared to|over|than|beyond|on top of) what you (?:\w+ )?paid|current(?= pric(?:es|ing))"
    r"|as (?:was )?(?:previously|already) \w+|as you (?:mentioned|said|indicated)"
    r"|(?<=more )than (?:the|your) (?:original|previous|old|current)"
)
_CREDIT_CARD = re.compile(r"\bcredit (?=card)")

_REPORTED = _words(r"you (?:mentioned|said|indicated)|willing to|afford")
_LIMIT = _words(
    r"budget|limit|threshold|cap|maximum|minimum|allowance|e\.g|for example|for instance"
    f"|{_REPORTED.pattern}"
)
_LIMIT_BEFORE = re.compile(
    r"(?:\b(?:up to|under|over|above|below|within|than|at least|at most|exceeds?|exceeding|beyond|between"
    r"|from|starting at|instead of|rather than|not|as (?:low|much|little) as)(?: the| your| an?)?"
    r"|[<>≤≥]=?) ?$"
)
_LIMIT_AFTER = re.compile(r" ?(?:or (?:less|more|under|over|below|above)|and (?:up|under|over))\b")
_DONE = _words(
    r"(?:(?:ha(?:s|ve|d)|ve)(?: \w+)? been|was|were)(?! (?:calculated|quoted))|paid|have saved|already"
    r"|originally|previously|(?:i|we)(?: have| ve)?(?: \w+ly)? (?:refunded|charged|issued|credited)"
)
_CARRIED_OUT = _words(r"(?:i|we) (?:have|ve)(?: \w+ly)? (?:processed|completed|submitted)")
_YET_TO_PAY = re.compile(r"\b(be|being) paid\b")
_OLD = _words(
    r"(?:original|previous|old|current|existing|initial|prior|earlier)"
    r"(?: *$|.*\b(?:price|cost|fare|total|amount|payment|fee|charge)s?)"
)
_STILL_OWED = _words(r"additional|extra|charged|pay|due|owe|balance")
_REFUND = _words(
    r"refund(?:s|ed|ing|able)?|reimburs\w+|credit(?:ed)?(?! balance)|returned to|receive(?= *$| of)"
    r"|sav(?:e|ings?)|rebate|compensation|owed to you|(?:we|i) (?:will )?owe|payout"
    r"|(?:get|give|go|goes|receive|money|you|amount)(?: \w+)? back"
)
_GIVING = _words(r"(?:issu|offer|send|grant|giv|provid)(?:e|ing)?")
_CHARGE = _words(
    r"charg(?:e|es|ed|ing)|pay(?:s|ing|able)?|payment (?:of|required|needed)|owed?|due|bill(?:ed)?"
    r"|debit(?:ed)?|deduct(?:ed)?|fees?|surcharge|additional|extra|upcharge|costs? you|collect(?:ed)?"
    r"|increase|added cost|out of pocket"
)
_DIFFERENCE = _words(r"differen(?:ce|ces|tial)|diff|adjustment|net|(?:price|fare|cost) change")
_ALTERATION = r"upgrad(?:e|es|ing)|downgrad(?:e|ing)|chang(?:e|es|ing)|modif\w+|exchang\w+|switch(?:ing)?"
_COST_OF_CHANGE = re.compile(
    rf"\b(?:cost|price|total|amount) (?:for|of|to) (?:(?:the|this|these|that|your|making|make|both) ){{0,2}}"
    rf"(?:\w+ ){{0,2}}(?:{_ALTERATION})\b|\b(?:{_ALTERATION}) (?:cost|price|total|amount)\b"
    rf"|^\W*(?:the |this |your |to )?(?:\w+ )?(?:{_ALTERATION})\b"
    r"(?!.*\b(?:item|price|priced|fare)\b).*\b(?:costs?|comes? to|be|is)"
    r"(?: (?:you|just|only|exactly|about))? ?$"
    r"|\bremaining cost\b|\b(?:the|this|that|your) (?:\w+ )?(?:upgrade|change) for $|^(?:\w+ )?upgrade$"
)
_NEW = _words(r"new|updated|revised|after")
_TOTAL = _words(r"total(?:s|l?ing)?|altogether|overall|in all|comes? to|all in|final (?:price|cost|amount)")
_PRICE = _words(r"prices?|priced|costs?|costing|fares?|subtotal|rate|value|worth")
_BALANCE = _words(r"balances?|available|leaving|left|funds|holds?")
_FUNDS = _words(f"{_INSTRUMENT}|payment")

_HOLDS = re.compile(rf"\b(?:{_INSTRUMENT})\b.*\b(?:has|have|holds?|contains?)(?: only| just)? $")

_ASIDE = re.compile(r"\([^()]*\)")
_WILL_BE_REFUNDED = re.compile(
    r" (?:(?!and|but|so)\w+ ){0,4}(?:will|would) be (?:\w+ly )?(?:refunded|credited)"
)
_CLAUSE_BREAK = re.compile(r"[,;:|()]| [-–—] |\b(?:so|but|which|however|therefore|because|with(?= the))\b")
_PREPOSITION = re.compile(
    r" (?:for|between|of|from|on|after|with|in|across|including|versus|vs|per|compared) "
)
_LINKS = re.compile(r"\b(?:is|are|be|was|were|as|at|comes? to|amounts? to|totals?|equals?)$")
_FILLER = _words(
    r"an?|the|your|this|that|of|just|only|exactly|about|around|approximately|approx|roughly|nearly|estimated"
)
_NOUN_AFTER = re.compile(
    rf" ?\(?(?:per (?:{_PERSON}) (?=more|less|extra|cheaper))?(?:(?:in|as an?|an?) )?"
    r"(?:(?!(?:to|for|on|from|and|or|with|by|will|is|per|plus|using|via|your|exceed\w*)\b)\w+ ){0,2}?"
    r"(?P<noun>refund|credit|back|savings?|cheaper|less|charge|fees?|surcharge|more|extra|additional|due"
    rf"|payable|payment|difference|balance|remaining|left|budget|limit|{_INSTRUMENT})\b"
)
_NOUN_KINDS = {
    **dict.fromkeys(("back", "cheaper", "less"), AmountRole.REFUND),
    **dict.fromkeys(("more", "payment"), AmountRole.CHARGE),
    "remaining": AmountRole.FUNDS,
}
_VERB_AFTER = re.compile(
    r" ?\(?(?:[\w'#]+ ){0,7}?(?:will|would|ll|to be|is|ha(?:s|ve)|was|were)\b[\w ]{0,40}"
)
_PARTICIPLE_AFTER = re.compile(r" ?\(?(?:refunded|credited|charged|billed|paid)\b")

PER_PERSON = re.compile(
    rf"(?:\b(?:per|each|every|a)[ -]|/ ?)(?:{_PERSON})\b|\bfor (?:one|1|a single) (?:{_PERSON})\b|\bpp\b"
)
PER_PERSON_AFTER = re.compile(rf" ?\(?(?:(?!for\b)\w+ ){{0,2}}?(?:for )?(?:{PER_PERSON.pattern})")
PER_UNIT = re.compile(r"\b(?:per|each|every) (?!your|the|our|policy|my)\w+")
PER_UNIT_AFTER = re.compile(r" ?\(?(?:\w+ )?(?:each|apiece|per (?!your|the|our|policy)\w+)\b| ?/ ?[a-z]")
FOR_EVERYONE = re.compile(
    r"\b(?:all|both|\d+|two|three|four|five|six) (?:\w+ )?(?:people|(?:" + _PERSON + r")s)\b"
    r"|\b(?:all|both|two|three|four|five|six) of you\b"
)
ROUGH = re.compile(r"(?:\b(?:about|around|approximately|approx\.?|roughly|nearly|almost|circa)|[~≈]) ?$")
SUMS_UP = _words(rf"{_TOTAL.pattern}|net|combined")
SEVERAL = _words(
    r"combined|other|reservations|bookings|orders|exchanges|cancellations|transactions|accounts|invoices"
    r"|(?:all|both|these|two|three) returns"
)


def normalise(text: str) -> str:
    """Lower case, without Markdown's emphasis, and with single spaces."""
    return " ".join(re.sub(r"[*`\"“”]", "", re.sub(r"[_'’‑]", " ", text.lower())).split(" ")).replace(
        "  ", " "
    )


def kind_of(before: str, after: str, heading: str) -> AmountRole:
    """From the normalised words on each side within the sentence, and the line that heads its list."""
    before, after, heading = (_plain(text) for text in (before, after, heading))
    if _LIMIT_BEFORE.search(before) or _LIMIT_AFTER.match(after):
        return AmountRole.LIMIT
    if _HOLDS.search(before):
        return AmountRole.FUNDS
    if _CARRIED_OUT.search(before):
        return AmountRole.PAID
    said, then = _from_label(_ASIDE.sub("", before)) or _from_label(before), _from_sequel(after)
    if said is not AmountRole.LIMIT and _WILL_BE_REFUNDED.match(after):
        return AmountRole.REFUND
    if said in (AmountRole.PAID, AmountRole.LIMIT):
        return said
    if (
        said in (None, AmountRole.PRICE)
        and _COST_OF_CHANGE.search(before)
        and re.search(r"it (?:\w+ )?costs? $", before)
    ):
        said = AmountRole.CHARGE
    if said in (None, AmountRole.PRICE) and then is None and re.match(r" (?:in )?total\b", after):
        said = AmountRole.TOTAL
    if then in (AmountRole.PAID, AmountRole.LIMIT) or (then in MOVES and then is not AmountRole.DIFFERENCE):
        return then
    if then is AmountRole.FUNDS:
        return AmountRole.REFUND if _GIVING.search(before) else said if said is AmountRole.REFUND else then
    if said in MOVES or then is AmountRole.DIFFERENCE:
        return said if said in MOVES else AmountRole.DIFFERENCE
    above = _phrase(_PREPOSITION.split(heading)[0]) if len(heading) < 60 else None
    if above in MOVES and (said is None and not re.search(r"[a-z]{3}", before.replace("amount", ""))):
        return above
    if (
        above in (AmountRole.PAID, *MOVES)
        and said is AmountRole.TOTAL
        and not re.search(r"new|price|cost|fare", before)
    ):
        return above
    return said or AmountRole.PRICE


@lru_cache(maxsize=256)
def _plain(text: str) -> str:
    return _YET_TO_PAY.sub(r"\1 charged", _CREDIT_CARD.sub("", _IDIOMS.sub("", text)))


def _from_label(before: str) -> AmountRole | None:
    """The nearest clause that says anything decides; `Refund: ... total` is still a refund."""
    kinds = [kind for clause in reversed(_CLAUSE_BREAK.split(before)[-5:]) if (kind := _clause(clause))]
    if (
        len(kinds) > 1
        and kinds[0] in (AmountRole.TOTAL, AmountRole.FUNDS)
        and kinds[1] in MOVES
        and len(before) < 50
    ):
        return kinds[1]
    return kinds[0] if kinds else None


def _clause(clause: str) -> AmountRole | None:
    """Words that touch the amount come first (`a refund of`), and then the subject (`the fee for ... is`)."""
    words = _FILLER.sub("", clause).split()
    if not words or words[0] in ("including", "excluding", "incl.", "includes"):
        return None
    if _DONE.search(" ".join(words[-4:])):
        return AmountRole.PAID
    if _REPORTED.search(clause):
        return AmountRole.LIMIT
    whole = _phrase(clause)
    if whole is None:
        return None
    is_label = not clause.endswith(" ") or len(words) < 4 or _LINKS.search(" ".join(words[-2:]))
    near = None if is_label else _phrase(" ".join(words[-2:]) + " of" * clause.endswith("of "))
    head = _phrase(_PREPOSITION.split(re.split(r"\b(?:and|that) (?=the|your?|an?|i|we)\b", clause)[-1])[0])
    kind = near or head or whole
    if kind in (AmountRole.TOTAL, AmountRole.PRICE):
        if re.search(
            r"\bto be (?:refunded|credited|charged|billed)|\b(?:due|you (?:will )?(?:pay|owe))\b", clause
        ):
            return whole
        if _COST_OF_CHANGE.search(clause) and not _NEW.search(_PREPOSITION.split(clause)[0]):
            return (
                AmountRole.DIFFERENCE if re.search(r"downgrad|exchang|total", clause) else AmountRole.CHARGE
            )
        if _TOTAL.search(clause):
            return AmountRole.TOTAL
    return kind


@lru_cache(maxsize=256)
def _phrase(text: str) -> AmountRole | None:
    if _LIMIT.search(text):
        return AmountRole.LIMIT
    refund, charge = _REFUND.search(text), _CHARGE.search(text)
    differs = _DIFFERENCE.search(text)
    if _DONE.search(text) or (_OLD.search(text) and not (refund or differs or _STILL_OWED.search(text))):
        return AmountRole.PAID
    if refund and charge and charge[0].startswith(("charg", "pay", "bill")):
        return AmountRole.DIFFERENCE
    if refund or charge or differs:
        return AmountRole.REFUND if refund else AmountRole.CHARGE if charge else AmountRole.DIFFERENCE
    if _BALANCE.search(text) and not _PRICE.search(text):
        return AmountRole.FUNDS
    if _TOTAL.search(text):
        return AmountRole.FUNDS if _FUNDS.search(text) and not _PRICE.search(text) else AmountRole.TOTAL
    if _PRICE.search(text) or _COST_OF_CHANGE.search(text):
        return AmountRole.PRICE
    return AmountRole.FUNDS if _FUNDS.search(text) else None


def _from_sequel(after: str) -> AmountRole | None:
    if participle := _PARTICIPLE_AFTER.match(after):
        return _phrase(participle[0])
    verb = _VERB_AFTER.match(after)
    predicate = _phrase(verb[0]) if verb and not re.search(r"\b(?:and|but|if|so|or)\b", verb[0]) else None
    if predicate is AmountRole.PAID and re.search(
        r"refunded|charged|credited|returned|issued|paid|processed", after
    ):
        return predicate
    if noun := _NOUN_AFTER.match(after):
        kind = _NOUN_KINDS.get(noun["noun"]) or _phrase(noun["noun"])
        if kind is not AmountRole.DIFFERENCE or predicate not in MOVES:
            return kind
    is_passive = verb and re.search(
        r"\b(?:be|is|go) (?:\w+ )?(?:refunded|credited|returned|back|charged|billed|due|de[bd])", verb[0]
    )
    return predicate if is_passive and predicate in MOVES else None
