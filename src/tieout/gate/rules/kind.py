"""The interface of a kind of rule. Every method has a default, so a kind overrides only what it uses."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

import msgspec

from tieout.documents.shapes import Steps
from tieout.gate.action import Action
from tieout.gate.case import Case
from tieout.gate.decision import Finding, Layer, RuleSummary, StatementCounts, WithoutText
from tieout.gate.dialogue.record import Write
from tieout.gate.memory import Memory
from tieout.gate.settings import Name, Names, Table, check_path
from tieout.gate.state import Call, Effects, Past, Reach, Speaker
from tieout.gate.tool_names import exactly, names_tool
from tieout.transcripts.results import CallOutcome

if TYPE_CHECKING:
    from tieout.gate.policy import Policy

T = TypeVar("T")


class RuleKind:
    """All of one policy's rules of one kind. It takes values, and reads no clock, file or network."""

    tables: ClassVar[tuple[str, ...]] = ()
    """The names at the top of policy.toml that this kind reads."""
    listens: ClassVar[bool] = False
    """It reads what the agent and the customer said before a write."""
    remembers: ClassVar[str] = ""
    """The name of its part of each conversation's memory, which is stored and so cannot change.

    Only a kind with such a name is told of the conversation through the `on_` methods, and asked to `recall`.
    """
    judges_words = False
    """It can object to an action that calls no tool."""
    layers: tuple[Layer, ...] = ()
    """The layers in which it has rules. A kind with none is left out of every decision."""

    def __init__(self, policy: "Policy") -> None:
        """Read the kind's options from `policy.document`, and refuse any fault in them."""
        self.policy = policy

    def check(self, case: Case) -> Iterable[Finding]:
        """This kind's findings against one action. It changes nothing."""
        return ()

    def statements(self, case: Case) -> StatementCounts | None:
        """What became of the statements in a reply, for the one kind that reads them."""
        return None

    def records_wanted(self, action: Action, past: Past) -> Iterable[tuple[str, str]]:
        """The kind and id of each record that `check` needs and that no argument names."""
        return ()

    def summaries(self) -> Iterable[RuleSummary]:
        """Its rules, as `Gate.rules` lists them."""
        return ()

    def listed(self) -> Iterable[tuple[Steps, "Rule"]]:
        """Its rules in policy.toml, each with its place."""
        return ()

    def on_tools(self, memory: Memory, descriptions: Mapping[str, str]) -> None:
        """Note what a log says that each tool does."""

    def on_message(self, memory: Memory, speaker: Speaker, text: str) -> None:
        """Note a text. A task that one agent handed to another is the agent's."""

    def on_start(self, memory: Memory, call: Call) -> None:
        """Note a call that runs. Its outcome is unknown until `on_finish`, which may never come."""

    def on_finish(self, memory: Memory, call: Call, result: object, outcome: CallOutcome) -> None:
        """Note how a call ended. `result` is text or JSON data. A refused call fails without a start."""

    def recall(self, action: Action, memory: Memory) -> object:
        """What `check` needs to know for this action, as JSON data or a struct, or None. It only reads.

        The answer is recorded with the decision, so that the decision can be made again without the memory.
        """
        return None

    def recalled(self, case: Case, shape: type[T]) -> T | None:
        """What `recall` answered for this case."""
        answer = case.past.recalled.get(self.remembers)
        return None if answer is None else msgspec.convert(answer, shape)

    def tallies(self, tool: str, args: dict[str, Any]) -> Iterable[tuple[str, Reach | None]]:
        """The tallies that `check` reads for such a call. Most have no reach beyond the conversation."""
        return ()

    def marks(self, tool: str, args: dict[str, Any]) -> Iterable[str]:
        """The keys of the marks that `check` reads for such a call."""
        return ()

    def effects(self, tool: str, args: dict[str, Any]) -> Effects | None:
        """What such a call does to the tallies and marks."""
        return None

    def is_write(self, tool: str) -> bool:
        """Whether `check` needs the dialogue for a call of this tool."""
        return False

    def write(self, case: Case) -> Write | None:
        """What the call will move, if this kind can tell."""
        return None

    def hear(self, recent: dict[str, str], text: str) -> None:
        """Note a text of the agent or the customer in `recent`, under the ids of the rules."""


class Rule(Table, frozen=True, kw_only=True):
    """The options that every rule in policy.toml has."""

    id: Name
    message: str = ""
    verdict: Literal["deny", "review"] = "deny"
    tools: Names | None = None
    shadow: bool = False
    hazard: str | None = None
    loss: str | None = None

    def covers(self, tool: str | None) -> bool:
        """Whether the rule applies to this tool. One without `tools` applies to every action."""
        return self.tools is None or names_tool(self.tools, tool)

    def faults(self) -> Iterable[tuple[str, str]]:
        """Each option that cannot be used, with the cause."""
        return ()

    def argument_paths(self) -> Iterable[tuple[str, str]]:
        """The options that name arguments, with each path."""
        return ()

    def reads_arguments_of(self, tool: str, option: str) -> bool:
        """Whether the path in this option is looked up in the arguments of this tool."""
        return self.covers(tool)

    def without_text(self) -> WithoutText | None:
        """What becomes of the rule where the gate sees no words. None if nothing changes."""
        return None


R = TypeVar("R", bound=Rule)


class ListedRules(RuleKind, Generic[R]):
    """A kind whose rules are a list of tables, such as [[budget]]. That list is the first of `tables`."""

    options: type[R]
    layer: ClassVar[Layer] = Layer.HISTORY
    reads_facts: ClassVar[bool] = False
    """Its findings may show what a fact holds, so a server keeps their details from the agent."""

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        document, table = policy.document, self.tables[0]
        shape: Any = tuple.__class_getitem__((self.options, ...))
        self.rules: tuple[R, ...] = document.convert(shape, table) if table in document.data else ()
        if policy.settings.exact_names:
            self.rules = tuple(map(exactly, self.rules))
        self.layers = (self.layer,) if self.rules else ()
        self.covering = lru_cache(maxsize=1024)(self._covering)
        for steps, rule in self.listed():
            for option, cause in rule.faults():
                raise document.error((*steps, option), cause)
            for option, path in rule.argument_paths():
                check_path(document, (*steps, option), path)

    def listed(self) -> Iterator[tuple[Steps, R]]:
        return (((self.tables[0], index), rule) for index, rule in enumerate(self.rules))

    def summaries(self) -> Iterator[RuleSummary]:
        for steps, rule in self.listed():
            yield RuleSummary(self.layer, rule.id, self.policy.source(*steps), rule.without_text())

    def _covering(self, tool: str | None) -> list[R]:
        return [rule for rule in self.rules if rule.covers(tool)]
