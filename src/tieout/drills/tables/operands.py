"""SQL that reads the commonest spellings of numbers and times exactly, and gives null for all the others.

Its patterns are parts of the grammar in `tieout.values`, narrowed to what DuckDB converts without loss.
"""

from tieout.drills.tables.engine import fits, literal
from tieout.drills.tables.side import Column
from tieout.values import currencies, numbers
from tieout.values.date_grammar import DAY, HOUR, HOUR_OF_TWELVE, MONTH, SIXTY
from tieout.values.spellings import Spelling

#: Text whose case and white space SQL removes just as Python does.
ASCII = "[ -~]*"

_LONGEST_NUMBER = 80  # So that, with an exponent of two digits, a double holds it.
_ISO_CLOCK = rf"[T ]{HOUR}:{SIXTY}:{SIXTY}(?:\.[0-9]{{1,6}})?"
_LOCAL_CLOCK = f"(?: (?:{HOUR}|[0-9]):{SIXTY}(?::{SIXTY})?| {HOUR_OF_TWELVE}:{SIXTY}(?::{SIXTY})? [AP]M)?"
_CLOCK_FORMATS = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_NAIVE_TYPES = ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS")
_YEAR = "[1-9][0-9]{3}"  # DuckDB has a year 0, and Python has not.
_ISO_DAY = f"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}"


def digits(column: Column) -> str:
    """A number as text with a decimal point and no grouping, neither huge nor tiny."""
    text = column.text
    mark, group = (".", ",") if column.form.decimal == "point" else (",", ".")
    fraction = f"(?:[{mark}][0-9]+)?"
    power = "(?:[eE][-+]?[0-9]{1,2})?" if mark == "." else ""
    grouped = f"(?:{numbers.UNGROUPED}|{numbers.in_threes(f'[{group}]')}){fraction}"
    sign = f"if(regexp_matches({text}, {literal(f'{numbers.MINUS}|[(]')}), '-', '')"
    undressed = f"{sign} || replace(regexp_extract({text}, '[0-9](?:[0-9.,]*[0-9])?'), '{group}', '')"
    cases = [
        f"when strlen({text}) > {_LONGEST_NUMBER} then null",
        f"when {fits(text, f'-?{numbers.UNGROUPED}{fraction}{power}')} then {text}",
        f"when {fits(text, f'[{currencies.COMMON_SIGNS}]?-?{grouped}')} "
        f"then replace(ltrim({text}, '{currencies.COMMON_SIGNS}'), '{group}', '')",
    ]
    if Spelling.UNCOMMON in column.spellings:
        has_one_unit = f"len(regexp_extract_all({text}, {literal(currencies.UNIT)})) = 1"
        cases.append(
            f"when {fits(text, f' *(?:{numbers.dressed(grouped)}) *')} and {has_one_unit} then {undressed}"
        )
    number = f"case {' '.join(cases)} end"
    return number if mark == "." else f"replace({number}, ',', '.')"


def unit(column: Column) -> str:
    """The currency of a number that `digits` reads, as it is written, or null if it has none."""
    if Spelling.UNCOMMON in column.spellings:
        return f"nullif(regexp_extract({column.text}, {literal(currencies.UNIT)}), '')"
    return f"if(ascii({column.text}) between ascii('-') and ascii('9'), null, left({column.text}, 1))"


def wall_time(column: Column) -> str:
    """Microseconds since 1970 on the clock's face, for a date or for a time without an offset."""
    if column.native in _NAIVE_TYPES:
        return _native_time(column)
    text = column.text
    first, second, day = (DAY, MONTH, "%d/%m/%Y") if column.form.dates == "dmy" else (MONTH, DAY, "%m/%d/%Y")
    days = {f"{first}/{second}/{_YEAR}": day, _ISO_DAY: "%Y-%m-%d"}
    if column.form.dates != "m.d.y":
        days[rf"{DAY}\.{MONTH}\.{_YEAR}"] = "%d.%m.%Y"
    local = " ".join(
        f"when {fits(text, pattern + _LOCAL_CLOCK)} "
        f"then try_strptime({text}, [{', '.join(literal(start + clock) for clock in _CLOCK_FORMATS)}])"
        for pattern, start in days.items()
    )
    iso = fits(text, f"{_ISO_DAY}(?:{_ISO_CLOCK})?")
    return f"epoch_us(case when {iso} then try_cast({text} as timestamp) {local} end)"


def instant(column: Column) -> str:
    """Microseconds since 1970 in UTC, for a time with an offset."""
    if column.native:
        return _native_time(column) if column.native == "TIMESTAMP WITH TIME ZONE" else "null::bigint"
    text = column.text

    def before(suffix: int) -> str:
        return f"epoch_us(try_cast(left({text}, -{suffix}) as timestamp))"

    minutes = f"(substr({text}, -5, 2)::bigint * 60 + right({text}, 2)::bigint)"
    offset = f"{minutes} * case when substr({text}, -6, 1) = '-' then -60000000 else 60000000 end"
    return (
        f"case when {fits(text, f'{_ISO_DAY}{_ISO_CLOCK}Z')} then {before(1)} "
        f"when {fits(text, f'{_ISO_DAY}{_ISO_CLOCK}[-+]{HOUR}:{SIXTY}')} then {before(6)} - {offset} end"
    )


def folded(text: str) -> str:
    return f"case when {fits(text, ASCII)} then lower(replace({text}, ' ', '')) end"


def _native_time(column: Column) -> str:
    return f"case when {column.sql} between '1000-01-01' and '9999-12-31' then epoch_us({column.sql}) end"
