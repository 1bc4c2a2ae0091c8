"""`replay`: every conversation in some logs, one at a time."""

import os
from collections.abc import Callable, Iterable

from tieout.documents import json_values
from tieout.documents.files import StrPath
from tieout.documents.json_records import Damage
from tieout.errors import InputError
from tieout.gate.decision import GateVerdict
from tieout.gate.evaluator import Evaluator
from tieout.replays import gaps
from tieout.replays.audit import Setting, audit
from tieout.replays.limits import TimedLimits
from tieout.replays.result import Place, Replay, place_in
from tieout.spread import Spread, in_turn
from tieout.transcripts.logs import Transcript, find_logs, read_logs
from tieout.transcripts.moments import instant

#: Hears of each conversation, with its own part of the result, before that part joins the whole.
Watch = Callable[[Transcript, Replay], None]
Logs = StrPath | Iterable[StrPath]


def replay(
    policy: StrPath,
    *logs: Logs,
    facts: StrPath | None = None,
    agent: str | None = None,
    context: object = None,
    now: object = None,
    unsupported: bool = False,
) -> Replay:
    """Check recorded conversations against a policy. A log is a file, a folder, or `-`.

    `agent`, `context` and `now` are given to every action, in place of any that the log holds.
    `unsupported` adds advice on ids and amounts that nothing in the conversation supports.
    """
    setting = read_setting(agent, context, now)
    paths = paths_of(logs)
    return replay_logs(Evaluator(policy, facts, None), paths, setting, unsupported=unsupported)


def paths_of(logs: Iterable[Logs]) -> list[str]:
    """The files that some paths, folders or lists of them stand for."""
    return find_logs(path for log in logs for path in ([log] if isinstance(log, str | os.PathLike) else log))


def read_setting(agent: str | None, context: object, now: object) -> Setting:
    """From a caller's arguments. Raises InputError for a context or a time that cannot be read."""
    context = json_values.plain({} if context is None else context, "context", finite=True)
    if not isinstance(context, dict):
        raise InputError('context: expected an object such as {"role": "senior"}')
    moment = instant(json_values.plain(now, "now"))
    if now is not None and moment is None:
        raise InputError('now: expected a time such as "2025-03-01T09:30:00Z"')
    return Setting(agent, context, moment)


def replay_logs(
    evaluator: Evaluator,
    paths: list[str],
    setting: Setting,
    *,
    unsupported: bool = False,
    advance: Callable[[int], None] = lambda size: None,
    watch: Watch | None = None,
    spread: Spread = in_turn,
) -> Replay:
    """`advance` hears of the bytes read. `spread` has each conversation checked on its own."""
    whole = replay_conversations(
        evaluator, read_logs(paths, advance), setting, unsupported=unsupported, watch=watch, spread=spread
    )
    whole.counts.files = len(paths)
    return whole


def replay_conversations(
    evaluator: Evaluator,
    items: Iterable[Transcript | Damage],
    setting: Setting,
    *,
    unsupported: bool = False,
    watch: Watch | None = None,
    spread: Spread = in_turn,
) -> Replay:
    """The same for conversations that have been read already."""
    whole, unseen = Replay(policy=evaluator.policy.digest), evaluator.policy.named_tools()
    first: Place | None = None
    has_calls, limits = False, TimedLimits(evaluator.policy, setting)
    for item, part in spread(lambda item: _check_alone(evaluator, item, setting, unsupported), items):
        if isinstance(item, Damage):
            whole.damaged.append(item)
            continue
        part.unchecked += limits.take(item)
        part.unchecked.sort(key=lambda gap: gap.message)
        first = first or place_in(item, 0)
        has_calls = has_calls or any(message.calls for message in item.messages)
        for tool in {call.name for message in item.messages for call in message.calls} if unseen else ():
            unseen -= evaluator.policy.names_for(tool)
        if watch:
            watch(item, part)
        _merge(whole, part)
    if first is None:
        raise InputError(whole.damaged[0].message if whole.damaged else "no log was given")
    limits.add_findings(whole)
    if not has_calls:
        whole.unchecked += gaps.no_calls(evaluator.policy, first)
    whole.counts.damaged = len(whole.damaged)
    whole.counts.unchecked, whole.never_called = len(whole.unchecked), sorted(unseen)
    whole.verdict = _verdict(whole)
    return whole


def _check_alone(
    evaluator: Evaluator, item: Transcript | Damage, setting: Setting, unsupported: bool
) -> Replay:
    """The part of the result that depends on no other conversation."""
    if isinstance(item, Damage):
        return Replay()
    part = audit(evaluator, item, setting)
    if unsupported:
        from tieout.replays.unsupported import trace_values  # It is slow to import.

        for value in trace_values(item, evaluator.policy.settings.history.error_prefix):
            (part.supported if value.origin else part.unsupported).append(value)
    return part


def _merge(whole: Replay, part: Replay) -> None:
    for name in ("findings", "attempts", "unchecked", "unsupported", "supported"):
        getattr(whole, name).extend(getattr(part, name))
    for name in whole.counts.__struct_fields__:
        setattr(whole.counts, name, getattr(whole.counts, name) + getattr(part.counts, name))


def _verdict(result: Replay) -> GateVerdict:
    broken = {finding.verdict for finding in result.findings + result.attempts if not finding.shadow}
    if GateVerdict.DENY in broken:
        return GateVerdict.DENY
    has_gaps = result.damaged or any(not finding.shadow for finding in result.unchecked)
    counts = result.counts
    return (
        GateVerdict.REVIEW
        if broken or has_gaps or not (counts.replies or counts.calls)
        else GateVerdict.ALLOW
    )
