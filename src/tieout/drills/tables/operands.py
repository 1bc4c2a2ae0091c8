"""SQL that reads the common spellings of numbers and times exactly, and gives null for all the others."""

from tieout.drills.tables.engine import fits, literal
from tieout.drills.tables.side import Column

#: Text whose case and white space SQL removes just as Python does.
ASCII = "[ -~]*"

_WHOLE = "(?:0|[1-9][0-9]{0,37})"
_YEAR, _HOUR, _SIXTY = "[1-9][0-9]{3}", "(?:[01][0-9]|2[0-3])", "[0-5][0-9]"
_ISO_DAY = f"{_YEAR}-[0-9]{{2}}-[0-9]{{2}}"
_ISO_CLOCK = rf"[T ]{_HOUR}:{_SIXTY}:{_SIXTY}(?:\.[0-9]{{1,6}})?"
_LOCAL_CLOCK = (
    f"(?: (?:{_HOUR}|[0-9]):{_SIXTY}(?::{_SIXTY})?| (?:0?[1-9]|1[0-2]):{_SIXTY}(?::{_SIXTY})? [AP]M)?"
)
_CLOCK_FORMATS = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_NAIVE_TYPES = ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS")


def digits(column: Column) -> str:
    """A number as text with a decimal point and no grouping, neither huge nor tiny."""
    text = column.text
    mark, group = (".", ",") if column.form.decimal == "point" else (",", ".")
    fraction = f"(?:[{mark}][0-9]{{1,38}})?"
    bare = fits(
        text, f"-?{_WHOLE}{fraction}(?:[eE][-+]?[0-9]{{1,2}})?" if mark == "." else f"-?{_WHOLE}{fraction}"
    )
    dressed = fits(text, f"[$€£]?-?(?:{_WHOLE}|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}}){{1,9}}){fraction}")
    number = (
        f"case when {bare} then {text} when {dressed} then replace(ltrim({text}, '$€£'), '{group}', '') end"
    )
    return number if mark == "." else f"replace({number}, ',', '.')"


def wall_time(column: Column) -> str:
    """Microseconds since 1970 on the clock's face, for a date or for a time without an offset."""
    if column.native in _NAIVE_TYPES:
        return _native_time(column)
    text, day = column.text, "%d/%m/%Y" if column.form.dates == "dmy" else "%m/%d/%Y"
    two = "[0-9]{1,2}"
    days = {f"{two}/{two}/{_YEAR}": day, rf"{two}\.{two}\.{_YEAR}": "%d.%m.%Y", _ISO_DAY: "%Y-%m-%d"}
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
        f"when {fits(text, f'{_ISO_DAY}{_ISO_CLOCK}[-+]{_HOUR}:{_SIXTY}')} then {before(6)} - {offset} end"
    )


def folded(text: str) -> str:
    return f"case when {fits(text, ASCII)} then lower(replace({text}, ' ', '')) end"


def _native_time(column: Column) -> str:
    return f"case when {column.sql} between '1000-01-01' and '9999-12-31' then epoch_us({column.sql}) end"
