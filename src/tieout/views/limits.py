"""How much of a shared limit is used."""

from decimal import Decimal
from typing import Any, Literal

import msgspec


class LimitUse(msgspec.Struct, frozen=True):
    """One count of a rule that is `per` agent or `per` all, as it stands now."""

    policy: str
    rule: str
    per: Literal["agent", "all"]
    window: str | None
    """As the policy gives it. None if the rule counts for ever."""
    agent: str | None
    """Whose count it is, for a rule that is `per` agent."""
    same: dict[str, Any] | None
    """The values that the rule counts apart. None if no entry of the ledger shows them."""
    used: Decimal
    limit: Decimal

    @property
    def whose(self) -> str:
        """The agent and the values, in words."""
        who = self.agent or ("each agent" if self.per == "agent" else "all agents")
        if self.same is None:
            return f"{who}, values not shown"
        return ", ".join([who, *(f"{path} {value}" for path, value in self.same.items())])
