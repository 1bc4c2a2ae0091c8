"""[schemas]: a call's arguments must fit the JSON Schema of its tool."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from tieout.documents import shapes
from tieout.gate.case import Case
from tieout.gate.decision import Finding, GateVerdict, Layer
from tieout.gate.rules.kind import RuleKind

if TYPE_CHECKING:
    from tieout.gate.policy import Policy


_MOST_ERRORS = 5


class Schemas(RuleKind):
    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        self._validators = {
            tool: self._validator(tool, schema) for tool, schema in policy.contents.schemas.items()
        }
        self.layers = (Layer.POLICY,) if self._validators else ()

    def check(self, case: Case) -> Iterator[Finding]:
        action, policy = case.action, self.policy
        validator = self._validators.get(action.tool or "")
        if validator is None or validator.is_valid(action.args):
            return
        errors = islice(validator.iter_errors(action.args), _MOST_ERRORS)
        detail = "; ".join(f"{shapes.dotted(['args', *e.instance_path])}: {e.message:.200}" for e in errors)
        message = f"The arguments do not fit the schema of {action.tool}."
        source, shadow = policy.source("schemas", action.tool or ""), policy.in_shadow("bad-arguments")
        yield Finding(Layer.POLICY, "bad-arguments", GateVerdict.DENY, message, source, detail, shadow=shadow)

    def _validator(self, tool: str, schema: Any) -> Any:
        import jsonschema_rs

        def refuse(uri: str) -> Any:
            raise ValueError("a schema may refer only to its own parts")

        if not isinstance(schema, dict):
            raise self.policy.document.error(("schemas", tool), "a JSON Schema must be an object")
        try:
            return jsonschema_rs.validator_for(schema, retriever=refuse, validate_formats=True)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            cause = str(error).partition("\n")[0]
            raise self.policy.document.error(
                ("schemas", tool), f"not a usable JSON Schema: {cause}"
            ) from error
