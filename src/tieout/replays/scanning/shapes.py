"""The shape that the values of an argument have had, and the JSON Schema that says the same."""

from collections.abc import Iterator
from typing import Any

from tieout.scoring import paths

#: An object with more keys than this is a map whose keys are data, not a set of named fields.
_MOST_FIELDS = 64
_DEEPEST = 6
_TYPES = {str: "string", bool: "boolean", type(None): "null", list: "array", dict: "object"}


class Shape:
    """Its size depends on the fields that were seen, not on how many values."""

    def __init__(self) -> None:
        self.count = self.objects = 0
        self.types: set[str] = set()
        self.fields: dict[str, Shape] | None = {}
        """None once there have been too many."""
        self.items: Shape | None = None

    def add(self, value: object, depth: int = 0) -> None:
        """Take one more value."""
        self.count += 1
        self.types.add(_TYPES.get(type(value), "number"))
        if type(value) is dict and depth < _DEEPEST:
            self._add_object(value, depth)
        elif type(value) is list and depth < _DEEPEST:
            for item in value:
                self.items = self.items or Shape()
                self.items.add(item, depth + 1)

    def schema(self) -> dict[str, Any]:
        """A JSON Schema that every value so far fits."""
        types = sorted(self.types)
        schema: dict[str, Any] = {"type": types[0] if len(types) == 1 else types}
        if self.items:
            schema["items"] = self.items.schema()
        if self.fields:
            if required := [name for name, field in self.fields.items() if field.count == self.objects]:
                schema["required"] = required
            schema["properties"] = {name: field.schema() for name, field in self.fields.items()}
        return schema

    def leaves(self, path: str = "") -> Iterator[tuple[str, str]]:
        """The path and the name of each field that holds single values."""
        for name, field in (self.fields or {}).items():
            inner, shape = paths.join(path, name), field
            while shape.items:
                inner, shape = f"{inner}[*]", shape.items
            if shape.objects:
                yield from shape.leaves(inner)
            else:
                yield inner, name

    def _add_object(self, value: dict[str, Any], depth: int) -> None:
        self.objects += 1
        if (fields := self.fields) is None:
            return
        for name, item in value.items():
            if name not in fields:
                if len(fields) == _MOST_FIELDS:
                    self.fields = None
                    return
                fields[name] = Shape()
            fields[name].add(item, depth + 1)


def leaves_of(args: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The path and the name of each single value in one call's arguments. A list's items share a path."""
    shape = Shape()
    shape.add(args)
    return shape.leaves()
