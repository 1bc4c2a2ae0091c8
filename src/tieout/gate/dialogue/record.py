"""What has been said in a conversation lately, and the writes that were made in it."""

from decimal import Decimal

import msgspec

from tieout.prose.reader import LONGEST_MESSAGE

#: How many texts are kept. A quote or a yes from longer ago than this does not count.
MEMORY = 40
#: Of a text that is too long to read, just enough is kept to show that it is.
LONGEST_TEXT = LONGEST_MESSAGE + 1
_MOST_WRITES, _MOST_SUBJECTS = 64, 256


class Turn(msgspec.Struct, frozen=True):
    """One text of the agent or the customer."""

    index: int
    by_agent: bool
    text: str

    @property
    def is_too_long(self) -> bool:
        """Whether the text was cut off, because it is longer than can be read."""
        return len(self.text) > LONGEST_MESSAGE


class Write(msgspec.Struct, frozen=True, omit_defaults=True):
    """A call that moves money or needs a yes. It follows every turn up to and including `index`."""

    index: int
    tool: str
    amount: Decimal | None = None
    """Positive from the customer, negative to the customer, None if not known."""
    subject: str | None = None
    people: int | Decimal | None = None
    """The policy's `quantity`. Stored conversations know it by this name."""
    digest: str | None = None
    """Of the call's arguments, to tell a call that is made again."""


class Dialogue(msgspec.Struct, omit_defaults=True):
    """The latest turns, writes and subjects of a conversation. Each list is bounded."""

    turns: list[Turn] = []
    writes: list[Write] = []
    subjects: list[str] = []
    """The ids of the orders, accounts or other subjects that calls have named."""
    hearsay: bool = False
    """The agent itself reported the customer's words."""

    @property
    def clock(self) -> int:
        """The index of the latest turn, or 0 before the first."""
        return self.turns[-1].index if self.turns else 0

    def hear(self, text: str, *, by_agent: bool) -> None:
        """The agent's last words may come twice: with an action, and in the message that holds them."""
        text = text[:LONGEST_TEXT]
        if not (by_agent and self.turns and self.turns[-1].by_agent and self.turns[-1].text == text):
            self.turns = [*self.turns[1 - MEMORY :], Turn(self.clock + 1, by_agent, text)]

    def name(self, subject: str) -> None:
        """Note that a call has named this subject."""
        if subject not in self.subjects:
            self.subjects = [*self.subjects[1 - _MOST_SUBJECTS :], subject]

    def begin(self, write: Write) -> None:
        """Note a write that has started to run."""
        self.writes = [*self.writes[1 - _MOST_WRITES :], write]

    def without(self, write: Write | None) -> list[Write]:
        """The writes, less one copy of this one."""
        writes = list(self.writes)
        if write in writes:
            writes.remove(write)
        return writes
