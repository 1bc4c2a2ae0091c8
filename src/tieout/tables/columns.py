"""A column's type and conventions, from the spellings that all its cells have between them."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Literal

import msgspec

from tieout.documents import encodings
from tieout.errors import InputError
from tieout.values import date_grammar, spellings
from tieout.values.numbers import DecimalMark, Money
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
_IN_ANY_COLUMN = {Spelling.UNCOMMON, Spelling.ERROR, Spelling.DASH}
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
        if self.kind == "float" and isinstance(number, Money) and number.as_tuple().exponent == 0:
            return Money(f"{number}.0", number.unit)
        return cell if number is None else number


def take_census(cells: Iterable[str | None], *, until_text: bool = False) -> Census:
    """With `until_text` it stops at the first cell of text, after which the column can be nothing else."""
    census: Census = {}
    for cell in filter(None, dict.fromkeys(cells)):
        spelling = spellings.common_spelling_of(cell)
        if spelling is Spelling.TEXT and (spelling := spellings.spelling_of(cell)) is not Spelling.TEXT:
            census.setdefault(Spelling.UNCOMMON, cell)
        if spelling:
            census.setdefault(spelling, cell)
        if until_text and spelling is Spelling.TEXT:
            break
    return census


def only_common(census: Census) -> Census:
    """The census that a column would have if every uncommon cell were text."""
    if Spelling.UNCOMMON not in census:
        return census
    return {spellings.common_spelling_of(cell) or Spelling.TEXT: cell for cell in census.values()}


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
        question, usual, other = _QUESTIONS[option]
        doubtful = [census[spelling] for spelling in _OPEN[option] if spelling in census]
        elsewhere = in_file & {usual, other}
        choice = getattr(given, option)
        if len(shown[column]) == 1:
            [choice] = shown[column]
        elif shown[column]:
            doubtful = list(shown[column].values())
        elif not doubtful:
            choice = usual
        elif option == "decimal" and point_is_usual and Spelling.OPEN_COMMA not in census:
            choice = choice if "comma" in elsewhere else "point"
        elif not choice and len(elsewhere) == 1:
            [choice] = elsewhere
        if not choice:
            raise InputError(
                f"{name}: column {column!r} is ambiguous: {' beside '.join(map(repr, doubtful)):.100} "
                f"does not show {question}; set the option {option} to {usual} or {other} "
                f'(--{option} {usual} for a drill, {option} = "{usual}" in TOML)'
            )
        forms[column] = Form(
            kinds.get(column) or kind_of(census, choice if option == "decimal" else None), **{option: choice}
        )
    return forms


def _option(kind: ColumnType) -> str | None:
    return "decimal" if kind in ("integer", "float") else "dates" if kind in ("date", "timestamp") else None
