"""[schemas]: a call's arguments must fit the JSON Schema of its tool."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tieout.gate.case import Case
from tieout.gate.decision import Finding, GateVerdict, Layer
from tieout.gate.json_schemas import Schema
from tieout.gate.rules.kind import RuleKind
from tieout.gate.tool_names import ByTool

if TYPE_CHECKING:
    from tieout.gate.policy import Policy


class Schemas(RuleKind):
    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        given = policy.contents.schemas.items()
        schemas = {tool: Schema(schema, policy.document, ("schemas", tool)) for tool, schema in given}
        self._schemas = ByTool(schemas, exact=policy.settings.exact_names)
        self.layers = (Layer.POLICY,) if schemas else ()

    def check(self, case: Case) -> Iterator[Finding]:
        action, policy = case.action, self.policy
        schema = self._schemas.get(action.tool or "")
        if schema and (detail := schema.misfit(action.args, "args")):
            message = f"The arguments do not fit the schema of {action.tool}."
            source, shadow = policy.source(*schema.steps), policy.in_shadow("bad-arguments")
            yield Finding(
                Layer.POLICY, "bad-arguments", GateVerdict.DENY, message, source, detail, shadow=shadow
            )
