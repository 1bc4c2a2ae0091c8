"""[replies]: what the agent tells the customer must agree with what its calls did and found."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec.structs import replace

from tieout.documents import json_text, shapes
from tieout.documents.shapes import Steps
from tieout.gate import arguments
from tieout.gate.action import Action
from tieout.gate.case import Case
from tieout.gate.decision import Finding, GateVerdict, Layer, RuleSummary, Span, StatementCounts
from tieout.gate.dialogue.findings import TOO_LONG
from tieout.gate.memory import Memory
from tieout.gate.replies.checks import REPLY_CHECKS, check_reply
from tieout.gate.replies.declared import Declaration, DeclaredStatement, wanted_records
from tieout.gate.replies.gather import gather
from tieout.gate.replies.grounds import Grounds
from tieout.gate.replies.journal import Journal
from tieout.gate.replies.judgement import WRONG_SUM, Judgement, Standing
from tieout.gate.replies.tools import ToolEffect, ToolNature, read_tool
from tieout.gate.rules.kind import Rule, RuleKind
from tieout.gate.settings import Name, Names, Table, check_path
from tieout.gate.state import Call, Past, Speaker
from tieout.gate.tool_names import names_tool
from tieout.prose.reader import LONGEST_MESSAGE
from tieout.prose.statements import Statements, read_statements
from tieout.prose.verbs import FAMILIES
from tieout.transcripts.replies import as_prose
from tieout.transcripts.results import CallOutcome

if TYPE_CHECKING:
    from tieout.gate.policy import Policy

UNREAD_REPLY = "unread-reply"
_MOST_FINDINGS, _LONGEST_SPAN = 20, 400
_NO_GROUNDS, _STANDINGS = Grounds(), tuple(Standing)


class ReplySettings(Table, frozen=True, kw_only=True):
    """The table `[replies]`."""

    verdict: Literal["deny", "review"] = "deny"
    shadow: bool = False
    checks: tuple[Name, ...] = tuple(REPLY_CHECKS)
    tools: dict[str, Literal["reads", "writes", "general"] | Names] = msgspec.field(default_factory=dict)
    """What a tool does, where its name misleads: one of the three words, or the verbs of its acts."""
    statement: tuple[DeclaredStatement, ...] = ()


class Replies(RuleKind):
    """A decision has two steps: `recall` gathers the grounds, and `check` holds the reply against them."""

    tables, remembers = ("replies",), "replies"

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        self.judges_words = "replies" in policy.document.data
        self.settings = (
            policy.document.convert(ReplySettings, "replies") if self.judges_words else ReplySettings()
        )
        self._refuse_faults()
        self._declarations = [Declaration(rule) for rule in self.settings.statement]
        self.layers = (Layer.HISTORY,) if self.judges_words else ()
        self.nature_of = lru_cache(maxsize=4096)(self._nature_of)

    def _refuse_faults(self) -> None:
        document = self.policy.document
        for check in (check for check in self.settings.checks if check not in REPLY_CHECKS):
            cause = f"there is no check {check!r:.80}; {shapes.suggestion(check, REPLY_CHECKS)}"
            raise document.error(("replies", "checks"), cause)
        for tool, does in self.settings.tools.items():
            for verb in (verb for verb in does if isinstance(does, tuple) and verb not in FAMILIES):
                cause = (
                    f"{verb!r:.80} is not a verb that the checks know; {shapes.suggestion(verb, FAMILIES)}"
                )
                raise document.error(("replies", "tools", tool), cause)
        for steps, rule in self.listed():
            for option, cause in (*rule.faults(), *self._faults_in_context(rule)):
                raise document.error((*steps, option), cause)
            check_path(document, (*steps, "field"), rule.field)

    def _faults_in_context(self, rule: DeclaredStatement) -> Iterator[tuple[str, str]]:
        if rule.facts not in (kinds := self.policy.fact_kinds):
            yield "facts", f"there is no [facts.{rule.facts}]; {shapes.suggestion(rule.facts, kinds)}"
        if rule.id in REPLY_CHECKS:
            yield "id", f"{rule.id!r} is the id of a built-in check"

    def _nature_of(self, tool: str, description: str = "") -> ToolNature:
        """What a tool does, by its name and description unless the policy says otherwise."""
        nature, corrections = read_tool(tool, description), self.settings.tools
        fitting = (does for name, does in corrections.items() if names_tool((name,), tool))
        does = corrections.get(tool) or next(fitting, None)
        if does is None:
            return nature
        if isinstance(does, tuple):
            return ToolNature(ToolEffect.WRITES, does, nature.words)
        return replace(nature, effect=ToolEffect(does))

    def listed(self) -> Iterator[tuple[Steps, DeclaredStatement]]:
        return ((("replies", "statement", at), rule) for at, rule in enumerate(self.settings.statement))

    def summaries(self) -> Iterator[RuleSummary]:
        for check in dict.fromkeys(self.settings.checks):
            yield RuleSummary(Layer.HISTORY, check, self.policy.source("replies"), "not applied")
        if not self.settings.checks:  # The table still has replies pass through the policy's other rules.
            yield RuleSummary(Layer.HISTORY, "replies", self.policy.source("replies"), "not applied")
        for steps, rule in self.listed():
            yield RuleSummary(Layer.HISTORY, rule.id, self.policy.source(*steps), "not applied")

    def on_tools(self, memory: Memory, descriptions: Mapping[str, str]) -> None:
        Journal(memory).describe(descriptions)

    def on_message(self, memory: Memory, speaker: Speaker, text: str) -> None:
        Journal(memory).add_text(speaker, text)

    def on_start(self, memory: Memory, call: Call) -> None:
        Journal(memory).add_call(call.number, call.tool, call.args if call.args_known else None)

    def on_finish(self, memory: Memory, call: Call, result: object, outcome: CallOutcome) -> None:
        journal = Journal(memory)
        entry = journal.started(call.number) or journal.add_call(call.number, call.tool, call.args)
        text = (
            result if isinstance(result, str) else "" if result is None else json_text.dumps(result).decode()
        )
        journal.add_result(entry, text, outcome)

    def recall(self, action: Action, memory: Memory) -> Grounds | None:
        if not (action.is_reply and (said := _statements_of(action.text))):
            return None
        journal = Journal(memory)
        grounds = gather(said, journal, self.nature_of)
        if self._declarations or not memory.trusted:
            grounds = replace(grounds, subjects=self._subjects(journal), is_hearsay=not memory.trusted)
        return grounds

    def _subjects(self, journal: Journal) -> dict[str, list[str]]:
        """For each kind of fact that is declared, up to two ids that the latest calls named."""
        subjects = {}
        for kind in {declaration.rule.facts for declaration in self._declarations}:
            paths = self.policy.fact_kinds[kind].arguments
            given = (arguments.ids_at(entry.args or {}, path) for entry in journal.latest for path in paths)
            subjects[kind] = list(dict.fromkeys(name for names in given for name in names))[-2:]
        return subjects

    def records_wanted(self, action: Action, past: Past) -> Iterable[tuple[str, str]]:
        grounds: Any = past.recalled.get(self.remembers)
        said = _statements_of(action.text) if self._declarations else None
        if not (said and isinstance(grounds, Grounds)):
            return ()
        return wanted_records(self._declarations, said, grounds.subjects)

    def check(self, case: Case) -> list[Finding]:
        if not case.action.is_reply:
            return []
        if (judged := case.once(self._judge)) is None:
            return [self._not_checked(f"it has more than {LONGEST_MESSAGE:,} characters", rule=TOO_LONG)]
        findings = []
        for rule, judgement in judged.wrong[:_MOST_FINDINGS]:
            finding = self._finding(rule, judgement, _span(case.action.text, judged.words, judgement))
            if case.past.gap and _rests_on_history(rule):
                finding = self._not_checked(f"{finding.detail}, but {case.past.gap}", finding.span)
            findings.append(finding)
        if self._declarations and not any(kind.arguments for kind in self.policy.fact_kinds.values()):
            findings += (self._not_checked(missing.cause) for missing in dict.fromkeys(case.facts.missing))
        return findings

    def statements(self, case: Case) -> StatementCounts | None:
        judged = case.once(self._judge) if case.action.is_reply else None
        return judged.counts if judged else None

    def _judge(self, case: Case) -> "_Judged | None":
        """None for a reply that is too long to read."""
        if (said := _statements_of(case.action.text)) is None:
            return None
        grounds = self.recalled(case, Grounds) or _NO_GROUNDS
        found: list[tuple[Rule | str, Judgement]] = [*check_reply(said, grounds, self.settings.checks)]
        for declaration in self._declarations:
            kind = declaration.rule.facts
            records, usual = case.facts.records.get(kind, {}), grounds.subjects.get(kind, [])
            found += (
                (declaration.rule, declaration.judge(one, records, usual)) for one in declaration.find(said)
            )
        if not found:
            return _NO_STATEMENTS
        wrong = [one for one in found if one[1].standing is Standing.CONTRADICTED]
        counts = _count(found, has_gap=bool(case.past.gap), is_hearsay=grounds.is_hearsay)
        return _Judged(wrong, counts, said.prose.text)

    def _finding(self, rule: Rule | str, judgement: Judgement, span: Span) -> Finding:
        settings, policy = self.settings, self.policy
        if isinstance(rule, Rule):
            finding = policy.finding(Layer.HISTORY, rule, judgement.detail, span)
            message = rule.message or "The reply states something that the record contradicts."
            return replace(finding, message=message, shadow=finding.shadow or settings.shadow)
        verdict, source = GateVerdict(settings.verdict), policy.source("replies")
        shadow = settings.shadow or policy.in_shadow(rule)
        return Finding(
            Layer.HISTORY, rule, verdict, REPLY_CHECKS[rule], source, judgement.detail, span, shadow=shadow
        )

    def _not_checked(self, cause: str, span: Span | None = None, rule: str = UNREAD_REPLY) -> Finding:
        return Finding(
            Layer.HISTORY,
            rule,
            GateVerdict.REVIEW,
            "The reply could not be checked.",
            self.policy.source("replies"),
            cause,
            span,
            shadow=self.settings.shadow or self.policy.in_shadow(rule),
            unchecked=True,
        )


class _Judged(msgspec.Struct, frozen=True):
    """What became of a reply's statements."""

    wrong: list[tuple[Rule | str, Judgement]]
    counts: StatementCounts
    words: str = ""
    """The text that was read, in which the judgements have their offsets."""


_NO_STATEMENTS = _Judged([], StatementCounts(0, 0, 0))


def _rests_on_history(rule: Rule | str) -> bool:
    return isinstance(rule, str) and rule != WRONG_SUM


def _count(found: list[tuple[Rule | str, Judgement]], *, has_gap: bool, is_hearsay: bool) -> StatementCounts:
    """A history with a gap contradicts nothing, and one that the agent reports confirms nothing."""
    standings = [judgement.standing for _, judgement in found]
    for at, (rule, judgement) in enumerate(found) if has_gap or is_hearsay else ():
        is_open = has_gap if judgement.standing is Standing.CONTRADICTED else is_hearsay
        if is_open and _rests_on_history(rule):
            standings[at] = Standing.UNCHECKED
    return StatementCounts(*map(standings.count, _STANDINGS))


@lru_cache(maxsize=16)
def _statements_of(reply: str) -> Statements | None:
    """None for a reply that is too long to read. Some agents wrap their reply in JSON."""
    words = as_prose(reply) if len(reply) <= LONGEST_MESSAGE else reply
    return read_statements(words) if len(words) <= LONGEST_MESSAGE else None


def _span(reply: str, read: str, judgement: Judgement) -> Span:
    """In a reply that is wrapped in JSON, the words are looked for again; failing that, it is all of it."""
    words = read[judgement.start : judgement.end][:_LONGEST_SPAN].rstrip()
    start = judgement.start if reply.startswith(words, judgement.start) else reply.find(words)
    if start < 0:
        start, words = 0, reply[:_LONGEST_SPAN]
    return Span("text", start, start + len(words), words)
