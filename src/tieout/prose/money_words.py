"""The English around an amount, as patterns over plain words: lower case, with a space for an apostrophe.

These are words of money and of grammar. What is bought or sold is for a policy to name.
"""

import re


def words(pattern: str) -> re.Pattern[str]:
    """Any of these alternatives, as whole words."""
    return re.compile(rf"\b(?:{pattern})\b")


_INSTRUMENT = r"(?:gift |credit |debit )?cards?|certificates?|vouchers?|wallet|paypal|visa|mastercard|amex"
_ALTERATION = r"upgrad(?:e|es|ing)|downgrad(?:e|ing)|chang(?:e|es|ing)|modif\w+|exchang\w+|switch(?:ing)?"
_MONEY_NOUN = r"(?:price|cost|total|amount|payment|fee|charge|sum|balance|difference|refund|credit)s?"
#: A person, or a noun that names one by its ending, as "member", "visitor" and "employee" do.
PERSON = (
    r"(?:person|people|head|adult|child|children|guest"
    r"|(?!order|other|[a-z]*(?:met|quart|lit|transf)er)[a-z]{2,20}(?:er|or|ee|ant|ist))"
)

#: Phrases that hold a cue's word without its meaning.
IDIOMS = words(
    r"(?:(?:original|same|previous|current|existing) )?"
    r"(?:(?:payment|refund) (?:method|option|source|detail|information)s?|(?:form|method) of payment)"
    r"|(?:no|without(?: any)?|not an?|any) (?:additional |extra |further |change )?"
    r"(?:charge|fee|cost|refund)s?|free of charge|due to|credit (?=card)"
    r"|(?:compared to|over|than|beyond|on top of) what you (?:\w+ )?paid|current(?= pric(?:es|ing))"
    r"|as (?:was )?(?:previously|already) \w+|as you (?:mentioned|said|indicated)"
    r"|(?<=more )than (?:the|your) (?:original|previous|old|current)"
)
#: In "an extra option" it is a thing that is added, and in "an extra fee" or "extra to pay" it is money.
EXTRA_THING = re.compile(
    r"\b(?<!total )(?<!the )(?:extra|additional) "
    rf"(?!(?:\w+ ){{0,2}}{_MONEY_NOUN}\b|(?:per|each|for|to|on|in|of|is|and|will|due)\b)"
    r"(?=[a-z])"
)
YET_TO_PAY = re.compile(r"\b(be|being) paid\b")

REPORTED = words(r"you (?:mentioned|said|indicated)|willing to|afford")
LIMIT = words(
    rf"budget|limit|threshold|cap|maximum|minimum|allowance|e\.g|for example|for instance|{REPORTED.pattern}"
)
LIMIT_BEFORE = re.compile(
    r"(?:\b(?:up to|under|over|above|below|within|than|at least|at most|exceeds?|exceeding|beyond|between"
    r"|from|starting at|as (?:low|much|little) as)(?: the| your| an?)?|[<>≤≥]=?|\d to) ?$"
)
LIMIT_AFTER = re.compile(r" ?(?:or (?:less|more|under|over|below|above)|and (?:up|under|over))\b")
DONE = words(
    r"(?:(?:ha(?:s|ve|d)|ve)(?: \w+)? been|was|were)(?! (?:calculated|quoted))|paid|have saved|already"
    r"|originally|previously|(?:i|we)(?: have| ve)?(?: \w+ly)? (?:refunded|charged|issued|credited|sent)"
)
CARRIED_OUT = words(r"(?:i|we) (?:have|ve)(?: \w+ly)? (?:processed|completed|submitted)")
MOVED = re.compile(r"refunded|charged|credited|returned|issued|paid|processed|sent")
OLD = words(
    rf"(?:original|previous|old|current|existing|initial|prior|earlier)(?: *$|.*\b{_MONEY_NOUN}| \w+ *$)"
)
STILL_OWED = words(r"additional|extra|charged|pay|due|owe|balance")
REFUND = words(
    r"refund(?:s|ed|ing|able)?|reimburs\w+|credit(?:ed)?(?! balance)|returned to|receive(?= *$| of)"
    r"|sav(?:e|ings?)|rebate|compensation|owed to you|(?:we|i) (?:will )?owe|payout"
    r"|(?:get|give|go|goes|receive|money|you|amount)(?: \w+)? back"
)
GIVING = words(r"(?:issu|offer|send|grant|giv|provid)(?:e|ing)?")
CHARGE = words(
    r"charg(?:e|es|ed|ing)|pay(?:s|ing|able)?|payment (?:of|required|needed)|owed?|due|bill(?:ed)?"
    r"|debit(?:ed)?|deduct(?:ed)?|fees?|surcharge|additional|extra|upcharge|costs? you|collect(?:ed)?"
    r"|increase|added cost|out of pocket"
)
DIFFERENCE = words(r"differen(?:ce|ces|tial)|diff|adjustment|net|(?:price|cost) change")
COST_OF_CHANGE = re.compile(
    rf"\b(?:cost|price|total|amount) (?:for|of|to) (?:(?:the|this|these|that|your|making|make|both) ){{0,2}}"
    rf"(?:\w+ ){{0,2}}(?:{_ALTERATION})\b|\b(?:{_ALTERATION}) (?:cost|price|total|amount)\b"
    rf"|^\W*(?:the |this |your |to )?(?:\w+ )?(?:{_ALTERATION})\b"
    r"(?!.*\b(?:item|price|priced)\b).*\b(?:costs?|comes? to|be|is)"
    r"(?: (?:you|just|only|exactly|about))? ?$"
    r"|\bremaining cost\b|\b(?:the|this|that|your) (?:\w+ )?(?:upgrade|change) for $|^(?:\w+ )?upgrade$"
)
EITHER_WAY = re.compile(r"downgrad|exchang|total")
IT_COSTS = re.compile(r"it (?:\w+ )?costs? $")
TO_BE_SETTLED = re.compile(
    r"\bto be (?:refunded|credited|charged|billed)|\b(?:due|you (?:will )?(?:pay|owe))\b"
)
NEW = words(r"new|updated|revised|after")
#: A total with one of these is a whole price, whatever stands above it.
WHOLE_PRICE = re.compile(r"new|price|cost|order")
TOTAL = words(r"total(?:s|l?ing)?|altogether|overall|in all|comes? to|all in|final (?:price|cost|amount)")
TOTAL_AFTER = re.compile(r" (?:in )?total\b")
SUMS_UP = words(rf"{TOTAL.pattern}|net|combined")
PRICE = words(r"prices?|priced|costs?|costing|subtotal|rate|value|worth")
BALANCE = words(r"balances?|available|leaving|left|funds|holds?")
FUNDS = words(f"{_INSTRUMENT}|payment")
HOLDS = re.compile(rf"\b(?:{_INSTRUMENT})\b.*\b(?:has|have|holds?|contains?)(?: only| just)? $")
#: A number without a currency moves only under one of these.
NAMES_MONEY = re.compile(r"refund|charge|due|price|cost")
ROUGH = re.compile(r"(?:\b(?:about|around|approximately|approx\.?|roughly|nearly|almost|circa)|[~≈]) ?$")

ASIDE = re.compile(r"\([^()]*\)")
CLAUSE_BREAK = re.compile(r"[,;:|()]| [-–—] |\b(?:so|but|which|however|therefore|because|with(?= the))\b")
NEW_SUBJECT = re.compile(r"\b(?:and|that) (?=the|your?|an?|i|we)\b")
PREPOSITION = re.compile(
    r" (?:for|between|of|from|on|after|with|in|across|including|versus|vs|per|compared) "
)
LINKS = re.compile(r"\b(?:is|are|be|was|were|as|at|comes? to|amounts? to|totals?|equals?)$")
CONJUNCTION = words(r"and|but|if|so|or")
INCLUDING = ("including", "excluding", "incl.", "includes")
FILLER = words(
    r"an?|the|your|this|that|of|just|only|exactly|about|around|approximately|approx|roughly|nearly|estimated"
)
NOUN_AFTER = re.compile(
    r" ?\(?(?:per \w+ (?=more|less|extra|cheaper))?(?:(?:in|as an?|an?) )?"
    r"(?:(?!(?:to|for|on|from|and|or|with|by|will|is|per|plus|using|via|your|exceed\w*)\b)\w+ ){0,2}?"
    r"(?P<noun>refunds?|credits?|back|savings?|cheaper|less|charges?|fees?|surcharge|more|extra|additional"
    r"|due"
    rf"|payable|payment|difference|balance|remaining|left|budget|limit|{_INSTRUMENT})\b"
)
VERB_AFTER = re.compile(r" ?\(?(?:[\w'#]+ ){0,7}?(?:will|would|ll|to be|is|ha(?:s|ve)|was|were)\b[\w ]{0,40}")
PARTICIPLE_AFTER = re.compile(r" ?\(?(?:refunded|credited|charged|billed|paid)\b")
PASSIVE = re.compile(r"\b(?:be|is|go) (?:\w+ )?(?:refunded|credited|returned|back|charged|billed|due|de[bd])")
WILL_BE_REFUNDED = re.compile(
    r" (?:(?!and|but|so)\w+ ){0,4}(?:will|would) be (?:\w+ly )?(?:refunded|credited)"
)
