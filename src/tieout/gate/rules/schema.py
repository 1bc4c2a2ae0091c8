"""[schemas]: a call's arguments must fit the JSON Schema of its tool."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from tieout.gate.case import Case
from tieout.gate.decision import Finding, GateVerdict, Layer
from tieout.gate.json_schemas import Schema
from tieout.gate.rules.kind import RuleKind
from tieout.gate.tool_names import ByTool

if TYPE_CHECKING:
    from tieout.gate.policy import Policy


class Schemas(RuleKind):
    """The schemas of the tools' arguments. A tool without one takes any."""

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        given = policy.contents.schemas.items()
        schemas = {tool: Schema(schema, policy.document, ("schemas", tool)) for tool, schema in given}
        self._schemas = ByTool(schemas, exact=policy.settings.exact_names)
        self._for_tool = lru_cache(maxsize=1024)(self._schema_and_finding)
        self.layers = (Layer.POLICY,) if schemas else ()

    def check(self, case: Case) -> Iterable[Finding]:
        if found := self._for_tool(case.action.tool or ""):
            schema, finding = found
            if detail := schema.misfit(case.action.args, "args"):
                return (msgspec.structs.replace(finding, detail=detail),)
        return ()

    def _schema_and_finding(self, tool: str) -> tuple[Schema, Finding] | None:
        """A tool's schema, and all of the finding that does not depend on the arguments."""
        if (schema := self._schemas.get(tool)) is None:
            return None
        message = f"The arguments do not fit the schema of {tool}."
        source, shadow = self.policy.source(*schema.steps), self.policy.in_shadow("bad-arguments")
        return schema, Finding(
            Layer.POLICY, "bad-arguments", GateVerdict.DENY, message, source, shadow=shadow
        )
