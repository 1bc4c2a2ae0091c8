"""JSON Schemas, for a call's arguments and for facts."""

from itertools import islice
from typing import Any

from tieout.documents import shapes
from tieout.documents.toml_text import TomlDocument

_MOST_ERRORS = 5


class Schema:
    """`steps` is where policy.toml gives it."""

    def __init__(self, schema: object, document: TomlDocument, steps: shapes.Steps) -> None:
        import jsonschema_rs

        self.steps = steps
        if not isinstance(schema, dict):
            raise document.error(steps, "a JSON Schema must be an object")
        try:
            self._validator = jsonschema_rs.validator_for(schema, retriever=_refuse, validate_formats=True)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            cause = str(error).partition("\n")[0]
            raise document.error(steps, f"not a usable JSON Schema: {cause}") from error

    def misfit(self, value: object, *place: str) -> str | None:
        """How the value at a place fails to fit, if it does."""
        if self._validator.is_valid(value):
            return None
        errors = islice(self._validator.iter_errors(value), _MOST_ERRORS)
        return "; ".join([f"{shapes.dotted([*place, *e.instance_path])}: {e.message:.200}" for e in errors])


def _refuse(uri: str) -> Any:
    raise ValueError("a schema may refer only to its own parts")
