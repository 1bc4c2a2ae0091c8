"""Arithmetic that a message shows: `3 x $129 = $387`, `$106 (55 + 51)`."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

import msgspec

from tieout.prose.act_words import word_set
from tieout.prose.marks import Mark
from tieout.prose.reader import Prose, within

_REACH, _MOST_TOKENS, _MOST_UNIT_WORDS = 300, 80, 4
_TOKEN = re.compile(
    r"(?P<number>(?<![\w.,:])(?:\d{1,3}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d{1,9})?(?:(?=x\s?[\d$€£])|(?![\w:]"
    r"|[.,]\d))%?)"
    r"|(?P<times>\\times|\\cdot|[×·]|(?<![*\w])\*(?![*a-zA-Z])(?<= \*)(?= )|(?<=[\d)])\*(?=[\d($€£])"
    r"|x(?![a-zA-Z]))"
    r"|(?P<over>\\div|÷|/(?= ?[\d$€£(]))|(?P<plus>\+)|(?P<minus>[-−–](?![a-zA-Z]))"
    r"|(?P<equals>=(?<![=<>!]=)(?![=>]))"
    r"|(?P<skip>\\[()\[\]]|\\text|[*_`{}$€£¥]|\\(?=[$%]))|(?P<open>\()|(?P<close>\))"
    r"|(?P<word>/?[A-Za-z][A-Za-z'’-]*+(?!\d))|(?P<other>\w++|\S)"
)
_BRACKETED_SUM = re.compile(r"\((?=[^()\n]{0,60}?\d[^()\n]{0,40}? ?[+×x*] ?[$€£]?\d)[^()\n=]{3,160}\)")
_DIGITS = re.compile(r"\d+")
_OPERATORS = frozenset(["times", "over", "plus", "minus"])
#: Words that do arithmetic of their own, or make the result inexact.
_ARITHMETIC_WORDS = word_set(
    """plus minus less times of off and or half twice double percent mod modulo squared thousand million
    billion dozen cents after before including excluding with without about approximately roughly around to"""
)


class Sum(msgspec.Struct, frozen=True):
    """`stated` is the result that the words give, and `right` what their own figures come to."""

    start: int
    end: int
    stated: Decimal
    right: Decimal
    is_right: bool


class _Token(msgspec.Struct, frozen=True):
    kind: str
    start: int
    end: int
    value: Decimal = Decimal(0)
    is_money: bool = False
    unit: str = ""


def find_sums(prose: Prose) -> Iterator[Sum]:
    """Every equation that can be read whole. One with an unknown, a mix of units or a doubt is left out."""
    text, done = prose.text, 0
    while (sign := text.find("=", done)) >= 0:
        start = max(text.rfind("\n", max(done, sign - _REACH), sign) + 1, done, sign - _REACH)
        done = end if (end := text.find("\n", sign, sign + _REACH)) >= 0 else min(len(text), sign + _REACH)
        is_whole = text[start - 1 : start] in ("", "\n") and text[done : done + 1] in ("", "\n")
        if is_whole and _may_be_an_equation(prose, start, sign, done):
            yield from _equations(_tokens(prose, max(start, _line_words(prose, start, sign)), done))
    for found in _BRACKETED_SUM.finditer(text) if "(" in text else ():
        yield from _bracketed(prose, found)


def agrees(stated: Decimal, right: Fraction | Decimal) -> bool:
    """Whether a figure is the right one, rounded or cut to as many places as it shows."""
    step = Fraction(10) ** min(0, int(stated.as_tuple().exponent))
    gap = abs(abs(Fraction(stated)) - abs(Fraction(right)))
    return gap < step


def _may_be_an_equation(prose: Prose, start: int, sign: int, end: int) -> bool:
    """It takes two terms and a result, in the writer's own words. Those of a program are no sum."""
    amounts = within(prose.amounts, start, end)
    if not amounts and len(_DIGITS.findall(prose.text, start, end)) < 3:
        return False
    is_program = not amounts and prose.has_mark(sign, Mark.INLINE_CODE)
    return not (is_program or prose.has_mark(sign, Mark.CODE, Mark.STRUCK, Mark.QUOTED, Mark.IN_QUOTES))


def _line_words(prose: Prose, start: int, sign: int) -> int:
    """Where the words of a line start, so that its bullet is no minus."""
    return min(prose.sentence_at(start).start, sign)


def _tokens(prose: Prose, start: int, end: int) -> list[_Token]:
    amounts = list(within(prose.amounts, start, end))
    tokens: list[_Token] = []
    for found in _TOKEN.finditer(prose.text, start, end):
        kind = found.lastgroup or "other"
        amount = next((one for one in amounts if one.start <= found.start() < one.end), None)
        if amount and kind != "minus" and kind != "plus":
            if not (tokens and tokens[-1].kind == "number" and tokens[-1].end == amount.end):
                tokens.append(_Token("number", amount.start, amount.end, amount.value, True))
        elif kind == "number":
            value = Decimal(found[0].rstrip("%").replace(",", ""))
            tokens.append(_Token(kind, *found.span(), value, unit="%" if found[0].endswith("%") else ""))
        elif kind != "skip":
            tokens.append(_Token(kind, *found.span(), unit=found[0].lower()))
    return _without_labels(tokens) if len(tokens) <= _MOST_TOKENS else []


def _without_labels(tokens: list[_Token]) -> list[_Token]:
    """Drop what only describes a number: `(economy)`, `per night`. A plain number keeps its unit."""
    kept: list[_Token] = []
    at = run = 0
    while at < len(tokens):
        token, follows_value = tokens[at], bool(kept) and kept[-1].kind in ("number", "close")
        if token.kind == "open" and follows_value and (size := _label_size(tokens[at:])):
            at += size
            continue
        is_unit = token.kind == "word" and token.unit not in _ARITHMETIC_WORDS and run < _MOST_UNIT_WORDS
        if is_unit and follows_value:
            kept[-1] = msgspec.structs.replace(kept[-1], unit=kept[-1].unit or token.unit.rstrip("s"))
            run += 1
        else:
            kept.append(token)
            run = 0
        at += 1
    return kept


def _label_size(tokens: list[_Token]) -> int:
    """How many tokens a bracket of words takes, or 0 if it opens with a number or does not close."""
    size = next((at + 1 for at, token in enumerate(tokens) if token.kind == "close"), 0)
    is_label = size > 2 and tokens[1].kind in ("word", "other")
    return size if is_label and all(token.kind != "equals" for token in tokens[:size]) else 0


def _equations(tokens: list[_Token]) -> Iterator[Sum]:
    for at, token in enumerate(tokens):
        if token.kind != "equals":
            continue
        left, right = _side(tokens[:at][::-1], "close")[::-1], _side(tokens[at + 1 :], "open")
        outside = tokens[: at - len(left)][-1:] + tokens[at + 1 + len(right) :][:1]
        if _runs_on(tokens[: at - len(left)]) or any(_is_arithmetic(word) for word in outside):
            continue
        # In `2 x 3 = 6 + 4 = 10` the 6 is the first result, and the sum goes on from it.
        readings = [_compare(left, right), _compare(left, right[:1]), _compare(right, left)]
        found = [one for one in readings if one and (len(right) == 1 or len(left) == 1 or one.is_right)]
        if found:
            yield next((one for one in found if one.is_right), found[0])


def _is_arithmetic(token: _Token) -> bool:
    is_neutral = token.unit in ("and", "or", "to", "after", "before", "with", "of")
    return token.kind == "word" and token.unit in _ARITHMETIC_WORDS and not is_neutral


def _runs_on(before: list[_Token]) -> bool:
    """Whether an operator or a figure stands just before an expression, whose start was then not read."""
    for token in reversed(before):
        if token.kind == "equals" or token.unit in (":", ",", ";", ".", "|"):
            return False
        if token.kind in _OPERATORS or token.kind == "number" or token.unit in ("^", "√", "\\"):
            return True
    return False


def _side(tokens: list[_Token], opening: str) -> list[_Token]:
    """The tokens next to an equals sign that can belong to an expression."""
    depth = 0
    for at, token in enumerate(tokens):
        depth += (token.kind == opening) - (token.kind in ("open", "close") and token.kind != opening)
        if depth < 0 or token.kind in ("word", "other", "equals"):
            return tokens[:at]
    return tokens


def _compare(working: list[_Token], result: list[_Token]) -> Sum | None:
    result = result[1:] if len(result) == 2 and result[0].kind in ("minus", "plus") else result
    numbers = [token for token in working if token.kind == "number"]
    if len(numbers) < 2 or [token.kind for token in result] != ["number"]:
        return None
    if not _has_one_unit(working, result[0]) or (right := _evaluate(working)) is None:
        return None
    stated = result[0]
    is_right = agrees(stated.value, right) or (stated.unit == "%" and agrees(stated.value, right * 100))
    start, end = min(working[0].start, stated.start), max(working[-1].end, stated.end)
    shown = (Decimal(right.numerator) / right.denominator).quantize(Decimal("0.0001")).normalize()
    return Sum(start, end, stated.value, shown, is_right)


def _has_one_unit(working: list[_Token], result: _Token) -> bool:
    """The figures alone do not settle `2 hours + 30 minutes = 150 minutes` or `$100 + 10% = $110`."""
    numbers = [token for token in (*working, result) if token.kind == "number"]
    adds = any(token.kind in ("plus", "minus") for token in working)
    percents = [at for at, token in enumerate(working) if token.unit == "%"]
    if any(
        {token.kind for token in working[max(0, at - 1) : at + 2]}.isdisjoint(["times"]) for at in percents
    ):
        return False
    if result.is_money:
        return True
    units = {token.unit for token in numbers if not token.is_money} - {"", "%"}
    return len(units) <= 1 or (not adds and result.unit in {token.unit for token in numbers[:-1]})


def _evaluate(tokens: list[_Token]) -> Fraction | None:
    rest = tokens[::-1]
    try:
        value = _terms(rest)
    except (ValueError, IndexError, ZeroDivisionError):
        return None
    return None if rest or abs(value) > 10**20 else value


def _terms(rest: list[_Token]) -> Fraction:
    value = _factors(rest)
    while rest and rest[-1].kind in ("plus", "minus"):
        value += _factors(rest) if rest.pop().kind == "plus" else -_factors(rest)
    return value


def _factors(rest: list[_Token]) -> Fraction:
    value = _operand(rest)
    while rest and rest[-1].kind in ("times", "over"):
        value *= _operand(rest) if rest.pop().kind == "times" else 1 / _operand(rest)
    return value


def _operand(rest: list[_Token]) -> Fraction:
    token = rest.pop()
    if token.kind == "number":
        return Fraction(token.value) / (100 if token.unit == "%" else 1)
    if token.kind == "minus":
        return -_operand(rest)
    if token.kind == "open":
        value = _terms(rest)
        if rest.pop().kind == "close":
            return value
    raise ValueError("not an expression")


def _bracketed(prose: Prose, found: re.Match[str]) -> Iterator[Sum]:
    """An amount with its working behind it in brackets."""
    for amount in within(prose.amounts, max(0, found.start() - 30), found.start())[-1:]:
        is_next = not prose.folded[amount.end : found.start()].strip()
        stands_alone = not re.search(r"[-+×x*/] *$", prose.folded[max(0, amount.start - 4) : amount.start])
        if is_next and stands_alone and not prose.is_set_apart(amount.start):
            result = _Token("number", amount.start, amount.end, amount.value, True)
            if one := _compare(_tokens(prose, found.start() + 1, found.end() - 1), [result]):
                yield msgspec.structs.replace(one, end=found.end())
