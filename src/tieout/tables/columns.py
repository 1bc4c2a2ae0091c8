"""A column's type and conventions, from the spellings that all its cells have between them."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Literal

import msgspec

from tieout.documents import encodings
from tieout.errors import InputError
from tieout.values import date_grammar, spellings
from tieout.values.numbers import DecimalMark, Quantity
from tieout.values.spellings import DAYS, NUMBERS, PADDING, TIMES, Spelling

ColumnType = Literal["integer", "float", "boolean", "date", "timestamp", "time", "text"]
DateOrder = Literal["dmy", "mdy"]

#: Each spelling that a column holds, with a cell that has it.
Census = dict[Spelling, str]

_SHOWS = {
    "decimal": {
        Spelling.POINT: "point",
        Spelling.GROUPED_BY_COMMA: "point",
        Spelling.COMMA: "comma",
        Spelling.GROUPED_BY_POINT: "comma",
    },
    "dates": {
        Spelling.DMY_DAY: "dmy",
        Spelling.DMY_TIME: "dmy",
        Spelling.MDY_DAY: "mdy",
        Spelling.MDY_TIME: "mdy",
    },
}
_WHOLE = {
    None: {Spelling.INTEGER, Spelling.WHOLE},
    "point": {Spelling.INTEGER, Spelling.WHOLE, Spelling.GROUPED_BY_COMMA, Spelling.OPEN_COMMA},
    "comma": {Spelling.INTEGER, Spelling.WHOLE, Spelling.GROUPED_BY_POINT, Spelling.OPEN_POINT},
}
_OPEN = {
    "decimal": (Spelling.OPEN_COMMA, Spelling.OPEN_POINT),
    "dates": (Spelling.OPEN_DAY, Spelling.OPEN_TIME),
}
_IN_ANY_COLUMN = {Spelling.UNCOMMON, Spelling.ERROR, Spelling.DASH, Spelling.ABSENT}
_POINTED_MDY = (Spelling.POINTED_MDY_DAY, Spelling.POINTED_MDY_TIME)
#: Text such as 007, 1.2.3 or A17 is no stray word: it shows that the numbers beside it are codes too.
CODE = r"[ ]*[-A-Za-z.]*[0-9][-0-9A-Za-z.]*[ ]*"
_WORDS = (Spelling.TEXT, Spelling.ABSENT)
_QUESTIONS = {
    "decimal": ("which mark is the decimal one", "point", "comma"),
    "dates": ("whether the day or the month comes first", "dmy", "mdy"),
}


class Conventions(msgspec.Struct, frozen=True):
    """What the user says of a file, for what its own bytes and cells leave open."""

    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.encoding is not None:
            encodings.check_name(self.encoding)


class Form(msgspec.Struct, frozen=True):
    """How to read the cells of one column."""

    kind: ColumnType
    decimal: str = "point"
    dates: str = "dmy"

    def read(self, cell: str | None) -> Any:
        """A cell's plain value. One that is not of the column's kind stays text."""
        if not cell or self.kind == "text":
            return cell or None
        if not (bare := cell.strip(PADDING)):
            return None
        if self.kind == "boolean":
            return {"true": True, "false": False}.get(bare.lower(), cell)
        if self.kind == "time":
            return date_grammar.read_time_of_day(bare) or cell
        if self.kind in ("date", "timestamp"):
            time = spellings.read_time(bare, self.dates)
            return (
                f"{time}T00:00:00" if time and self.kind == "timestamp" and "T" not in time else time or cell
            )
        number = spellings.read_number(cell, self.decimal)
        if self.kind == "float" and isinstance(number, int):
            return Decimal(f"{number}.0")
        if self.kind == "float" and isinstance(number, Quantity) and number.as_tuple().exponent == 0:
            return Quantity(f"{number}.0", number.unit)
        return cell if number is None else number


def take_census(cells: Iterable[str | None], *, until_text: bool = False) -> Census:
    """With `until_text` it stops at the first cell of text, after which the column can be nothing else."""
    census: Census = {}
    for cell in filter(None, dict.fromkeys(cells)):
        spelling = spellings.common_spelling_of(cell)
        if spelling is Spelling.TEXT and (spelling := spellings.spelling_of(cell)) not in _WORDS:
            census.setdefault(Spelling.UNCOMMON, cell)
        if spelling:
            census.setdefault(spelling, cell)
        if until_text and spelling is Spelling.TEXT:
            break
    return census


def only_common(census: Census) -> Census:
    """The census that a column would have if every uncommon cell were text."""
    if Spelling.UNCOMMON not in census and Spelling.ABSENT not in census:
        return census
    return {spellings.common_spelling_of(cell) or Spelling.TEXT: cell for cell in census.values()}


def without_strays(census: Census) -> Census:
    """The census in which a column's text stands in place of values, as `n/a` does."""
    return {Spelling.ABSENT if each is Spelling.TEXT else each: cell for each, cell in census.items()}


def may_have_strays(census: Census) -> bool:
    """Whether a column has text beside values of one kind."""
    return (
        Spelling.TEXT in census
        and not re.fullmatch(CODE, census[Spelling.TEXT])
        and kind_of(without_strays(census)) != "text"
    )


def are_few(words: int, filled: int) -> bool:
    """Whether so many cells of text are few enough to be strays among a column's filled cells."""
    return 2 * words <= filled


def kind_of(census: Census, decimal: str | None = None) -> ColumnType:
    """The type that every cell of a column fits. 1,234 counts as whole once `decimal` says that it is."""
    seen = census.keys() - _IN_ANY_COLUMN
    if (
        seen <= {Spelling.NOT_FINITE}
        or len({_SHOWS["decimal"].get(spelling) for spelling in seen} - {None}) > 1
    ):
        return "text"
    if seen - {Spelling.INTEGER} == {Spelling.LETTERED}:  # No other cell shows that these are amounts.
        return "text"
    if seen <= NUMBERS:
        return "integer" if seen - {Spelling.LETTERED} <= _WHOLE[decimal] else "float"
    if seen <= TIMES:
        return "date" if seen <= DAYS else "timestamp"
    if seen == {Spelling.TIME_OF_DAY}:
        return "time"
    return "boolean" if seen == {Spelling.TRUTH} else "text"


def choose_forms(
    censuses: Mapping[str, Census],
    given: Conventions,
    name: str,
    *,
    point_is_usual: bool,
    kinds: Mapping[str, ColumnType] | None = None,
) -> dict[str, Form]:
    """The form of each column of one file, or an error for a column that can be read in two ways.

    A column's own cells decide first, then what the user gave, then the file's other columns if they agree.
    With `point_is_usual`, 1.234 is not in doubt unless the file has decimal commas. `kinds` gives the
    columns whose type is already known.
    """
    kinds = kinds or {}
    columns = {column: (kinds.get(column) or kind_of(census), census) for column, census in censuses.items()}
    options = {column: _option(kind) for column, (kind, _) in columns.items()}
    shown = {
        column: {value: census[spelling] for spelling, value in _SHOWS[option].items() if spelling in census}
        for column, (_, census) in columns.items()
        if (option := options[column])
    }
    in_file = {value for values in shown.values() for value in values}
    forms = {}
    for column, (kind, census) in columns.items():
        if not (option := options[column]):
            forms[column] = Form(kind)
            continue
        choice, doubtful = _choose(
            option, census, shown[column], getattr(given, option), in_file, point_is_usual
        )
        if choice:
            kind = kinds.get(column) or kind_of(census, choice if option == "decimal" else None)
            forms[column] = Form(kind, **{option: choice})
        elif Spelling.ABSENT in census and column not in kinds:  # With words in it, it can be read as text.
            forms[column] = Form("text")
        else:
            raise InputError(f"{name}: {ambiguity(column, option, doubtful)}")
    return forms


def ambiguity(column: str, option: str, cells: Iterable[str]) -> str:
    """Why a column with these cells can be read in two ways, and what settles it."""
    question, usual, other = _QUESTIONS[option]
    return (
        f"column {column!r} is ambiguous: {' beside '.join(map(repr, cells)):.100} "
        f"does not show {question}; set the option {option} to {usual} or {other} "
        f'(--{option} {usual} for a drill, {option} = "{usual}" in TOML)'
    )


def why_text(column: str, census: Census) -> str | None:
    """For a column that was read as text, the doubt that kept it from being numbers or dates, if any."""
    option = _option(kind_of(census))
    cells = (cell for spelling, cell in census.items() if spelling not in _IN_ANY_COLUMN)
    return option and ambiguity(column, option, cells)


def _choose(
    option: str,
    census: Census,
    shown: dict[str, str],
    given: str | None,
    in_file: set[str],
    point_is_usual: bool,
) -> tuple[str | None, list[str]]:
    """A column's value for an option, or None, and the cells that leave it in doubt."""
    _, usual, other = _QUESTIONS[option]
    if option == "dates" and (pointed := [census[each] for each in _POINTED_MDY if each in census]):
        # Any other date with points is read with the day first, which these cells put in doubt.
        others = [census[each] for each in (Spelling.DAY, Spelling.TIME) if each in census]
        if others or "dmy" in shown:
            return "m.d.y" if given == "mdy" else given, [pointed[0], *others, *shown.values()]
        return "mdy", []
    doubtful = [census[spelling] for spelling in _OPEN[option] if spelling in census]
    elsewhere = in_file & {usual, other}
    if shown:
        return next(iter(shown)) if len(shown) == 1 else given, list(shown.values())
    if not doubtful:
        return usual, []
    if option == "decimal" and point_is_usual and Spelling.OPEN_COMMA not in census:
        return given if "comma" in elsewhere else "point", doubtful
    return given or (elsewhere.pop() if len(elsewhere) == 1 else None), doubtful


def _option(kind: ColumnType) -> str | None:
    return "decimal" if kind in ("integer", "float") else "dates" if kind in ("date", "timestamp") else None
