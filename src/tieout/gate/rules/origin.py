"""[[origin]]: a sensitive value must have come from the user, or from a source that the policy trusts."""

from collections.abc import Iterator
from itertools import chain

import msgspec
from msgspec.structs import replace

from tieout.gate import arguments
from tieout.gate.action import Action
from tieout.gate.case import Case
from tieout.gate.decision import Finding, Span, WithoutText
from tieout.gate.dialogue.findings import not_checked
from tieout.gate.memory import Memory
from tieout.gate.origins import wanted
from tieout.gate.origins.fields import fields_of, leaves
from tieout.gate.origins.sightings import PEOPLE, Sighting, Sightings
from tieout.gate.rules.kind import ListedRules, Rule
from tieout.gate.settings import Name, Names
from tieout.gate.state import Call, Speaker
from tieout.gate.tool_names import names_tool
from tieout.prose.addresses import comparable
from tieout.transcripts.results import CallOutcome

NO_ORIGIN = "no-origin"

_MOST_VALUES, _MOST_SHOWN = 1000, 3
_PLACES = {"user": "the user's words", "system": "the instructions", "agent": "the agent's own words"}


class OriginRule(Rule, frozen=True, kw_only=True):
    """One [[origin]]: which values of a call need a source, and what counts as one."""

    args: tuple[Name, ...] = ()
    """Each value at these paths needs a source."""
    links: tuple[Name, ...] = ()
    """So does each web or mail address inside these texts."""
    records: tuple[Name, ...] = ()
    """A whole field of these tools' results is a source."""
    text: tuple[Name, ...] = ()
    """Any whole word or address in these tools' results is a source."""
    allow: tuple[Name, ...] = ()
    once: Names | None = None
    """The rule applies only after such a call."""

    def faults(self) -> Iterator[tuple[str, str]]:
        if not (self.args or self.links):
            yield "args", "an origin rule needs 'args' or 'links'"

    def argument_paths(self) -> Iterator[tuple[str, str]]:
        yield from (("args", path) for path in self.args)
        yield from (("links", path) for path in self.links)

    def without_text(self) -> WithoutText:
        return "applied without the user's words"

    def values(self, action: Action) -> dict[str, Span]:
        """Each comparable value that needs a source, with its first place in the call."""
        whole = (wanted.whole_values(action.args, path) for path in self.args)
        is_allowed, found = wanted.matcher(self.allow), dict[str, Span]()
        for span in chain(*whole, *(wanted.links(action.args, path) for path in self.links)):
            if not is_allowed(value := comparable(span.text)):
                found.setdefault(value, span)
        return found

    def trusts_fields_of(self, tool: str) -> bool:
        """Whether a whole field of this tool's result is a source."""
        return names_tool(self.records, tool) or names_tool(self.text, tool)

    def trusts_text_of(self, giver: str) -> bool:
        """Whether any whole word from this tool, or from PEOPLE, is a source."""
        return giver == PEOPLE or names_tool(self.text, giver)

    def trusts(self, sighting: Sighting) -> bool:
        """Whether a value has been seen in any place that is a source for this rule."""
        in_field = any(map(self.trusts_fields_of, sighting.fields))
        return in_field or any(map(self.trusts_text_of, sighting.words))


class _Traced(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one rule found out about a call's values."""

    unsourced: dict[str, str | None] = {}
    """Each value without a source, and where it was first seen."""
    obstacle: str | None = None
    """Why the values could not be traced."""


class Origins(ListedRules[OriginRule]):
    """A policy's origin rules. They remember where each value of the conversation was seen."""

    tables, options, remembers = ("origin",), OriginRule, "origin"

    def on_message(self, memory: Memory, speaker: Speaker, text: str) -> None:
        if speaker == "agent":
            Sightings(memory).note(_PLACES[speaker], text)
        elif memory.trusted:
            Sightings(memory).add_text(_PLACES[speaker], PEOPLE, text)

    def on_start(self, memory: Memory, call: Call) -> None:
        self._count(memory, call, 1)

    def on_finish(self, memory: Memory, call: Call, result: object, outcome: CallOutcome) -> None:
        if call.refused or not memory.trusted:
            return
        if outcome is CallOutcome.FAILED:
            self._count(memory, call, -1)
        sightings, place, given = Sightings(memory), f"a result of {call.tool}", list(leaves(call.args))
        text = result if isinstance(result, str) else "\n".join(leaves(result))
        # Without its arguments, nothing tells what a result only echoes.
        rules = self.rules if outcome is CallOutcome.SUCCEEDED and call.args_known else ()
        if any(rule.trusts_fields_of(call.tool) for rule in rules):
            fields = fields_of(result)
            sightings.add_fields(place, call.tool, fields, given)
            if any(names_tool(rule.text, call.tool) for rule in rules):
                sightings.add_text(place, call.tool, "\n".join([*fields, text]), given)
        sightings.note(place, text)

    def recall(self, action: Action, memory: Memory) -> dict[str, _Traced] | None:
        rules = self.covering(action.tool) if action.tool else ()
        return {rule.id: _trace(rule, action, memory) for rule in rules} or None

    def check(self, case: Case) -> Iterator[Finding]:
        recalled = self.recalled(case, dict[str, _Traced]) or {}
        for rule in self.covering(case.action.tool) if case.action.tool else ():
            traced = recalled.get(rule.id, _Traced(obstacle="the decision's record does not say"))
            if traced.obstacle is None and not traced.unsourced and not (rule.once and case.past.gap):
                continue
            values = rule.values(case.action)
            if lacking := [value for value in values if value in traced.unsourced]:
                yield self._finding(rule, [(values[value], traced.unsourced[value]) for value in lacking])
            elif values and (obstacle := traced.obstacle or case.past.gap):
                finding = self.policy.finding(self.layer, rule, obstacle)
                yield not_checked(
                    self.policy, finding, NO_ORIGIN, "Where a value came from could not be checked."
                )

    def _finding(self, rule: OriginRule, lacking: list[tuple[Span, str | None]]) -> Finding:
        causes = [
            f"{span.field}: {arguments.shown(span.text)} has no source"
            + (f", and was first seen in {place}" if place else "")
            for span, place in lacking[:_MOST_SHOWN]
        ]
        more = [f"and {len(lacking) - _MOST_SHOWN:,} more"] if len(lacking) > _MOST_SHOWN else []
        finding = self.policy.finding(self.layer, rule, "; ".join(causes + more), lacking[0][0])
        return replace(finding, message=rule.message or "A value in this call came from no trusted source.")

    def _count(self, memory: Memory, call: Call, change: int) -> None:
        """For each rule with `once`, how many such calls have run and not failed."""
        for rule in self.rules:
            if rule.once and names_tool(rule.once, call.tool):
                memory.put(rule.id, (memory.get(rule.id, int) or 0) + change)


def _trace(rule: OriginRule, action: Action, memory: Memory) -> _Traced:
    if not memory.trusted:
        return _Traced(obstacle="the agent is the only witness of the conversation")
    if rule.once and (memory.get(rule.id, int) or 0) <= 0:
        return _Traced()
    values, sightings = rule.values(action), Sightings(memory)
    if len(values) > _MOST_VALUES:
        return _Traced(obstacle=f"the call has more than {_MOST_VALUES:,} such values, which is the limit")
    seen = sightings.find(values)
    unsourced = {
        value: seen[value].first if value in seen else None
        for value in values
        if not (value in seen and rule.trusts(seen[value]))
        and not any(map(rule.trusts_text_of, sightings.givers(value)))
    }
    return _Traced(unsourced)
