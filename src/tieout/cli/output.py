"""Exit codes, and printing that keeps users' text as text."""

import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

#: Text, or text and a rich style such as "bold red".
Styled = str | tuple[str, str]

GOOD, CAUTION, BAD, QUIET = "bold green", "bold yellow", "bold red", "dim"

_STYLES = {
    **dict.fromkeys(["normal", "certified", "active", "allow", "reinstated"], GOOD),
    **dict.fromkeys(["warning", "logged", "unverified", "pending", "review", "deprecated"], CAUTION),
    **dict.fromkeys(
        ["catastrophic", "suspension_pending_approval", "suspended", "rejected", "deny", "revoked"], BAD
    ),
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone on standard output.")
reason_option = click.option("--reason", required=True, metavar="TEXT", help="Why; it goes into the ledger.")
html_option = click.option("--html", metavar="FILE", help="Write a self-contained report too.")


class Exit(IntEnum):
    """The exit codes of every command. `tieout --help` says what each means."""

    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    NO_VERDICT = 3


def printable(text: str, *, keep_lines: bool = False) -> str:
    """Spell out control and direction characters, so that text cannot drive or disguise a terminal."""
    if text.isprintable():
        return text
    return "".join(
        char
        if char.isprintable() or (keep_lines and char == "\n")
        else char.encode("unicode_escape").decode()
        for char in text
    )


def print_json(value: object) -> None:
    """Print a value as indented JSON in UTF-8, whatever the terminal's encoding."""
    from tieout.documents.json_text import dumps_pretty

    sys.stdout.flush()
    sys.stdout.buffer.write(dumps_pretty(value))
    sys.stdout.buffer.flush()


def console(*, stderr: bool = False) -> "Console":
    """A console that reads no markup, and does not squeeze tables into 80 columns when piped."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="backslashreplace")
    width = None if stream.isatty() else 160
    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)
    screen.on_broken_pipe = _raise_broken_pipe  # type: ignore[method-assign]
    return screen


def _raise_broken_pipe() -> None:
    """Rich would exit with 1 here, which means a failed check."""
    raise BrokenPipeError


def _text(*parts: Styled) -> "Text":
    from rich.text import Text

    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(words), style) for words, style in pairs))


def say(*parts: Styled, stderr: bool = False) -> None:
    """Print one line."""
    console(stderr=stderr).print(_text(*parts), soft_wrap=True)


def print_text(text: str) -> None:
    """Print a document's lines as they are, short of control characters."""
    for line in text.removesuffix("\n").split("\n"):
        click.echo("\t".join(map(printable, line.split("\t"))))


def status(word: str) -> Styled:
    """A status or a verdict in its colour."""
    return str(word), _STYLES.get(word.lower(), "")


def when(stamp: str | None) -> str:
    """A stored time, to the second, as a table shows it. Empty for None."""
    return stamp[:19].replace("T", " ") if stamp else ""


def warn(message: str) -> None:
    """Print a warning on standard error."""
    say(("warning: ", CAUTION), message, stderr=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Styled]], *, indent: int = 0) -> None:
    """Print rows in columns without borders. A cell that is too wide is folded, never cut."""
    from rich.padding import Padding
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(_text(header), overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    screen = console()
    with screen.capture() as captured:
        screen.print(Padding.indent(table, indent))
    for line in captured.get().splitlines():
        print(line.rstrip())
