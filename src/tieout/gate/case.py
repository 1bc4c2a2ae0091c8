"""One action that is being decided, with all that its decision depends on."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from tieout.gate.action import Action
from tieout.gate.facts import Facts
from tieout.gate.phrases import Wording
from tieout.gate.state import Past
from tieout.gate.tool_names import bare_name

T = TypeVar("T")


class Inputs(msgspec.Struct, frozen=True):
    """All that a decision depends on, beside the policy."""

    action: Action
    past: Past
    facts: Facts


class Case:
    """The inputs of a decision, and whatever several rules derive from them."""

    def __init__(self, inputs: Inputs, wording: Wording | None = None) -> None:
        self.inputs = inputs
        self.action, self.past, self.facts = inputs.action, inputs.past, inputs.facts
        self.wording = wording or Wording(inputs.action)
        self._derived: dict[object, Any] = {}

    def once(self, derive: Callable[["Case"], T]) -> T:
        """What `derive` gives for this case. It runs only the first time."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        value: T = self._derived[derive]
        return value

    def reuse(self, earlier: "Case", derive: Callable[["Case"], object]) -> None:
        """Take over what `derive` gave for an earlier case, if it ran. The caller knows it to be the same."""
        if derive in earlier._derived:
            self._derived[derive] = earlier._derived[derive]

    def document(self) -> dict[str, Any]:
        """Rego's `input`."""
        given = {
            key: value for key, value in msgspec.structs.asdict(self.action).items() if value is not None
        }
        if self.action.tool:
            given["bare_tool"] = bare_name(self.action.tool)
        return given | {"entities": self.facts.entities, "facts": self.facts.records}
