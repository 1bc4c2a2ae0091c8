"""Tools that the gate cannot stand in front of, such as those that the model's provider runs."""

import warnings
from collections.abc import Collection, Iterable

from tieout.errors import TieoutError
from tieout.gate.conversation import Conversation
from tieout.integrations.clearance import log
from tieout.transcripts.messages import ToolCall


class UncheckedTools:
    """The names that a program has accepted as unchecked, and those that it has been warned of."""

    def __init__(self, accepted: Collection[str]) -> None:
        self.accepted = frozenset([accepted] if isinstance(accepted, str) else accepted)
        self._warned: set[str] = set()

    def warn(self, *names: str) -> None:
        """Warn once of a tool that goes by any of these names."""
        known = self.accepted | self._warned
        if any(_is_same_tool(name, other) for name in names for other in known):
            return
        self._warned.update(names)
        warnings.warn(
            f"tieout cannot check the tool {names[0]!r}, which runs outside the gate. Its calls are "
            f"recorded as not checked. To accept that, pass unchecked=[{names[0]!r}]",
            stacklevel=2,
        )

    def record(self, conversation: Conversation, calls: Iterable[ToolCall]) -> None:
        """Put on record that these calls ran with no check. It is their messages that make them count."""
        for call in calls:
            log.warning("a call of %r was not checked, because it does not pass through the gate", call.name)
            try:
                conversation.check({"tool": call.name, "args": call.args, "unchecked": True})
            except TieoutError as error:
                log.error("an unchecked call of %r was not recorded: %s", call.name, error)


def _is_same_tool(one: str, other: str) -> bool:
    """Providers add a version or a stage to a tool's name: `web_search_20250305`, `web_search_preview`."""
    return one == other or one.startswith(f"{other}_") or other.startswith(f"{one}_")
