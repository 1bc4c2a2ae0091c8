"""TOML settings, with numbers as written and the line of every key."""

import re
import tomllib
from decimal import Decimal
from typing import Any, TypeVar

from tieout.documents import files, shapes
from tieout.documents.json_values import TOO_DEEP, TOO_LONG, parse_decimal
from tieout.documents.shapes import Steps
from tieout.errors import InputError
from tieout.lazy import lazy

T = TypeVar("T")

MAX_BYTES = 4 * files.MIB

_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_KEY = rf"{_PART}(?:[ \t]*+\.[ \t]*+{_PART})*+"
_STATEMENT = rf"[ \t]*+(?:(?P<open>\[\[?)[ \t]*+(?P<table>{_KEY})[ \t]*+\]\]?|(?P<key>{_KEY})[ \t]*+=)?"
_VALUE_TOKEN = (
    r'''"""(?:[^\\]|\\[\s\S])*?"{3,5}|\'\'\'[\s\S]*?'{3,5}|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'|#.*|[\[\]{}\n]'''
)
_LONG_KEY = rf"(?m)^[ \t\[]*+(?:{_PART}[ \t]*+\.[ \t]*+){{128}}"


class TomlDocument:
    """A parsed file that can say where each of its settings stands."""

    def __init__(self, text: str, name: str) -> None:
        files.check_size(len(text), name, MAX_BYTES)
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        self.name = name
        self.data = self._parse()

    @classmethod
    def load(cls, path: files.StrPath) -> "TomlDocument":
        """Read a TOML file."""
        return cls(files.read_text(path, MAX_BYTES), files.display_name(path))

    def line(self, *steps: str | int) -> int:
        """The line of a setting, or of the nearest one around it. An array of tables takes an index."""
        for length in range(len(steps), 0, -1):
            if steps[:length] in self._lines:
                return self._lines[steps[:length]]
        return 1

    def place(self, steps: Steps) -> str:
        """The file, line and name of a setting, as a message starts with them."""
        return f"{self.name}:{self.line(*steps)}: {shapes.dotted(steps)}" if steps else self.name

    def error(self, steps: Steps, cause: str) -> InputError:
        """The error to raise for a fault in a setting."""
        return InputError(f"{self.place(steps)}: {cause}")

    def convert(self, kind: type[T], *steps: str | int) -> T:
        """The whole document, or the part at `steps`, as a typed value."""
        return shapes.convert(self.at(steps), kind, self.name, lambda inner: self.place(steps + inner))

    def at(self, steps: Steps) -> Any:
        """The plain value of a setting. Raises LookupError if it is not given."""
        value: Any = self.data
        for step in steps:
            value = value[step]
        return value

    def _parse(self) -> dict[str, Any]:
        # tomllib takes quadratic time and memory over the parts of one dotted key.
        if self.text.count(".") >= 128 and re.search(_LONG_KEY, self.text):
            raise InputError(f"{self.name}: {TOO_DEEP}")
        try:
            return tomllib.loads(self.text, parse_float=_finite_decimal)
        except tomllib.TOMLDecodeError as error:
            found = re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", str(error), re.DOTALL)
            place, cause = (f":{found[2]}:{found[3]}", found[1]) if found else ("", str(error))
            line = self.text.split("\n")[int(found[2]) - 1] if found else ""
            if re.search("[“”‘’]", line):
                cause += "; the line has curly quotation marks, and TOML needs straight ones"
            elif "\u00a0" in line:
                cause += "; the line has a no-break space, and TOML needs a plain one"
            raise InputError(f"{self.name}{place}: not valid TOML: {cause[0].lower()}{cause[1:]}") from error
        except RecursionError:
            raise InputError(f"{self.name}: {TOO_DEEP}") from None
        except ValueError as error:
            cause = TOO_LONG if "integer string" in str(error) else str(error)
            raise InputError(f"{self.name}: {cause}") from error

    @lazy
    def _lines(self) -> dict[Steps, int]:
        """tomllib keeps no positions, so walk the statements of the text, which is known to be valid."""
        statement, token = re.compile(_STATEMENT), re.compile(_VALUE_TOKEN)
        lines: dict[Steps, int] = {}
        arrays: dict[Steps, int] = {}
        table: Steps = ()
        offset, line = 0, 1
        while offset < len(self.text) and (found := statement.match(self.text, offset)):
            steps: Steps = ()
            if found["table"]:
                steps = table = _table_steps(_parts(found["table"]), found["open"] == "[[", arrays)
            elif found["key"]:
                steps = table + _parts(found["key"])
            for length in range(1, len(steps) + 1):
                lines.setdefault(steps[:length], line)
            depth, end = 0, len(self.text)
            for part in token.finditer(self.text, found.end()):
                depth += (part[0] in ("[", "{")) - (part[0] in ("]", "}"))
                if part[0] == "\n" and depth == 0:
                    end = part.end()
                    break
            line += self.text.count("\n", offset, end)
            offset = end
        return lines


def _finite_decimal(text: str) -> Decimal:
    number = parse_decimal(text)
    if not number.is_finite():
        raise ValueError(f"{text} is not a usable number")
    return number


def _parts(key: str) -> Steps:
    words: list[str] = re.findall(_PART, key)
    return tuple(tomllib.loads(f"k={word}")["k"] if word[0] in "\"'" else word for word in words)


def _table_steps(parts: Steps, is_array: bool, arrays: dict[Steps, int]) -> Steps:
    """A table header's steps, with the current index after each array of tables."""
    steps: Steps = ()
    for position, part in enumerate(parts, 1):
        steps += (part,)
        if is_array and position == len(parts):
            arrays[steps] = arrays.get(steps, -1) + 1
        if steps in arrays:
            steps += (arrays[steps],)
    return steps
