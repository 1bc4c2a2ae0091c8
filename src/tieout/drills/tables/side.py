"""One side of a table drill, whatever it was read from."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from tieout.tables.columns import ColumnType, Conventions, Form
from tieout.values.spellings import Spelling


class Column(msgspec.Struct):
    """A column of a view. It holds text unless it has a `native` DuckDB type."""

    sql: str
    #: The kinds that the source gave its cells. Every cell of a CSV file is text.
    kinds: set[ColumnType]
    native: str | None = None
    #: A cell is an object or a list, written as JSON.
    nested: bool = False
    #: JSON only: the column of the view that says whether a row has this field at all.
    presence: str | None = None
    #: The other side cannot tell empty text from null, so neither may this one.
    empty_is_null: bool = False
    form: Form = Form("text")
    #: The form that the receipt's digest of the rules states, where that is another; see `alignment._read`.
    stated_form: Form | None = None
    #: The spellings that the column's text has.
    spellings: frozenset[Spelling] = frozenset()
    #: A workbook's column with a number that has more digits than a spreadsheet shows.
    has_hidden_digits: bool = False
    #: A workbook's only: the column of the view with the text of any cells that a format shows otherwise.
    shown: str | None = None
    #: Whether any of those is a code or a length of time. If not, they only add a unit to the number.
    shows_codes: bool = False

    @property
    def text(self) -> str:
        """SQL for a cell as text."""
        if self.native:
            return f"cast({self.sql} as varchar)"
        return f"nullif({self.sql}, '')" if self.empty_is_null else self.sql

    def value(self, text: str | None) -> Any:
        """The plain value of what `text` selected."""
        return text and self.form.read(text)

    def under(self, prefix: str) -> "Column":
        """The column in a join, where every name of its side has this prefix."""
        return replace(self, sql=prefix + self.sql, presence=self.presence and prefix + self.presence)


class Lines(msgspec.Struct, frozen=True):
    """A CSV file without quotes, as a relation with each row's `line`. `names` are its columns in SQL."""

    rows: str
    delimiter: str
    names: list[str]


class Side(msgspec.Struct, kw_only=True):
    name: str
    view: str
    columns: dict[str, Column]
    conventions: Conventions
    #: Gives the digest of the source, for which a query needs the columns of the key.
    sha256: Callable[[Sequence[Column]], str] = lambda key: ""
    #: CSV and sheets cannot tell empty text from null, or text from a number.
    untyped: bool = False
    #: JSON has no header, so a column that no row mentions is null in all of them.
    sparse: bool = False
    point_is_usual: bool = True
    sheet: str | None = None
    lines_above_header: int = 0
    #: Neither the file nor the user said which encoding it has.
    is_assumed: bool = False
    #: Whether the source has so many rows, by a count in which DuckDB has no part.
    has_rows: Callable[[int], bool] = lambda count: True
    #: CSV only: how many lines it has, which is no fewer than its rows.
    lines: int | None = None
    #: The same rows, not split into cells, if the file allows that.
    bare: Lines | None = None
    #: One column can be read without the cost of the others.
    is_columnar: bool = False


def names_of(columns: Iterable[Column]) -> list[str]:
    """The columns' names in SQL, each once."""
    return list(dict.fromkeys(column.sql for column in columns))


def texts(columns: Iterable[Column]) -> str:
    """SQL for a list of cells as text."""
    return f"[{', '.join(column.text for column in columns)}]"
