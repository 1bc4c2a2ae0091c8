"""The policies that a server runs, which can be loaded again while it serves."""

import logging
from collections.abc import Mapping

from msgspec.structs import replace

from tieout.errors import TieoutError
from tieout.gate.policy import Policy
from tieout.views.limits import LimitUse
from tieout.workspace.config import Config
from tieout.workspace.gate.recorded import RecordedGate, open_gate
from tieout.workspace.runtime import Runtime

_log = logging.getLogger("tieout.server")


class ServedPolicies:
    """A request keeps the gates that it started with, so a reload neither blocks nor loses one."""

    def __init__(self, runtime: Runtime) -> None:
        """Refuses a policy with any fault."""
        self._runtime = runtime
        self.gates: Mapping[str, RecordedGate] = {
            name: open_gate(runtime, name) for name in runtime.config.settings.policies
        }
        self.failed: frozenset[str] = frozenset()
        """The policies that the last reload could not load."""

    def current(self) -> dict[str, Policy]:
        """Each policy as it is in force, by name."""
        return {name: gate._evaluator.policy for name, gate in self.gates.items()}

    def limits(self, agent: str | None, top: int) -> list[LimitUse]:
        """How much is used of the shared limits of every policy, as `Workspace.limits` has it."""
        return [use for name, gate in self.gates.items() for use in gate.limits(name, agent, top)]

    def reload(self) -> None:
        """Read [policies] and each policy again. What cannot be loaded is logged, and stays as it was."""
        config = self._runtime.config
        try:
            listed = Config.load(config.path).settings.policies
        except TieoutError as error:
            _log.error("policies not reloaded", extra={"fields": {"cause": str(error)}})
            self.failed = frozenset(self.gates)
            return
        config.settings = replace(config.settings, policies=listed)
        loaded = {name: self._load(name) for name in listed}
        removed = self.gates.keys() - listed.keys()
        self.gates = {name: gate for name in listed if (gate := loaded[name] or self.gates.get(name))}
        self.failed = frozenset(name for name, gate in loaded.items() if gate is None)
        for name in sorted(removed):
            _log.info("policy removed", extra={"fields": {"policy": name}})
        for name, policy in self.current().items():
            if name not in self.failed:
                _log.info("policy reloaded", extra={"fields": {"policy": name, "digest": policy.digest}})

    def _load(self, name: str) -> RecordedGate | None:
        try:
            return open_gate(self._runtime, name)
        except TieoutError as error:
            _log.error("policy not reloaded", extra={"fields": {"policy": name, "cause": str(error)}})
            return None
