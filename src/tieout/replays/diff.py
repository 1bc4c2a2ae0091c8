"""`policy diff` over logs: both policies replay them, and each call and reply is compared."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path

from tieout.documents import files
from tieout.documents.digests import digest_of
from tieout.documents.json_records import Damage
from tieout.gate.decision import GateVerdict
from tieout.gate.evaluator import Evaluator
from tieout.gate.rules.kind import ListedRules
from tieout.replays import changes, run
from tieout.replays.audit import Setting
from tieout.replays.changes import ActionPlace, Answer, Doubt, Objection, PolicyDiff, Undecided
from tieout.replays.result import LocatedFinding, Replay
from tieout.transcripts.logs import Advance, Spool, Transcript, read_logs
from tieout.transcripts.messages import Message, ToolCall
from tieout.transcripts.moments import instant
from tieout.values.instants import Zone

_Key = tuple[str, int, int, int | None]  # The file, the conversation, the message and the call.
_NOTHING = Answer([], [])
_NO_TIME = "The log gives no time, so --since cannot tell whether this counts."


def diff_logs(
    old: Evaluator,
    new: Evaluator,
    paths: list[str],
    setting: Setting,
    since: str | None = None,
    advance: Callable[[int], None] = lambda size: None,
) -> PolicyDiff:
    """What came before `since` is still replayed, because later decisions rest on it."""
    if all(path != files.STDIN and Path(path).is_file() for path in paths):
        return _diff(old, new, partial(read_logs, paths), setting, since, advance)
    with closing(Spool(paths, advance)) as spool:  # A pipe can be read only once.
        return _diff(old, new, lambda advance: spool.read(), setting, since, advance)


def _diff(
    old: Evaluator,
    new: Evaluator,
    conversations: Callable[[Advance], Iterator[Transcript | Damage]],
    setting: Setting,
    since: str | None,
    advance: Advance,
) -> PolicyDiff:
    before = _answers(old, run.replay_conversations(old, conversations(lambda size: None), setting))
    after = _answers(new, run.replay_conversations(new, conversations(advance), setting))
    result, start = PolicyDiff(old.policy.digest, new.policy.digest), _seconds(since)
    for item in conversations(lambda size: None):
        if isinstance(item, Damage):
            result.undecided.append(Undecided(ActionPlace(file=item.file), "damaged", item.message))
        else:
            _compare(result, item, (before, after), start, setting)
    for key in dict.fromkeys([*before, *after]):  # Those of a conversation that has no message.
        old_answer, new_answer = before.get(key, _NOTHING), after.get(key, _NOTHING)
        result.compare(ActionPlace("", None, *key), *_without_shared_doubts(old_answer, new_answer))
    return result.finish()


def _compare(
    result: PolicyDiff,
    transcript: Transcript,
    sides: tuple[dict[_Key, Answer], ...],
    start: Decimal | None,
    setting: Setting,
) -> None:
    """Replay reports a lack of times once for a conversation, but it leaves each later call in doubt too."""
    untimed: list[list[Doubt]] = [[] for _ in sides]
    for key, call, message, time in _places(transcript, setting):
        is_action = call is not None or (message.role == "assistant" and bool(message.text.strip()))
        if not (is_action or any(key in side for side in sides)):
            continue
        answers = []
        for side, carried in zip(sides, untimed, strict=True):
            objections, doubts = side.pop(key, _NOTHING)
            answers.append(Answer(objections, doubts + carried if call else doubts))
            carried.extend(doubt for doubt in doubts if doubt.rule == "no-time")
        if start is not None and time is not None and time < start:
            continue
        action = changes.describe(call.name if call else None, call and call.args, message.text)
        known = len(result.changes)
        result.compare(ActionPlace(action, None, *key), *_without_shared_doubts(*answers))
        if start is not None and time is None and len(result.changes) > known:
            result.undecided.append(Undecided(result.changes.pop().place, "no-time", _NO_TIME))


def _places(
    transcript: Transcript, setting: Setting
) -> Iterator[tuple[_Key, ToolCall | None, Message, Decimal | None]]:
    """Each message and each of its calls, with the latest time that the log has given."""
    time = _seconds(setting.now or transcript.time)
    for index, message in enumerate(transcript.messages):
        time = _seconds(setting.now or message.time) or time
        yield (transcript.file, transcript.index, index, None), None, message, time
        for number, call in enumerate(message.calls):
            yield (transcript.file, transcript.index, index, number), call, message, time


def _seconds(time: object) -> Decimal | None:
    moment = None if time is None else instant(time)
    return None if moment is None else Zone().instant(moment)


def _key(finding: LocatedFinding) -> _Key:
    return finding.file, finding.transcript, finding.message, finding.call


def _answers(evaluator: Evaluator, replay: Replay) -> dict[_Key, Answer]:
    answers: dict[_Key, Answer] = defaultdict(lambda: Answer([], []))
    for each in (*replay.findings, *replay.attempts):
        objection = Objection(each.rule, each.verdict, each.shadow, each.detail or each.reason)
        answers[_key(each)].objections.append(objection)
    definition_of = _definitions(evaluator)
    for each in replay.unchecked:
        if not each.shadow:
            doubt = Doubt(each.rule, each.reason, GateVerdict.DENY, definition_of(each.source))
            answers[_key(each)].doubts.append(doubt)
    return dict(answers)


def _definitions(evaluator: Evaluator) -> Callable[[str], object]:
    """From the source of a finding to all that its answer depends on. A gap in a log bears on everything."""
    policy, facts = evaluator.policy, digest_of(evaluator.bundle().facts)
    contents, tables = policy.contents, policy.document.data
    settings = [changes.remembering_settings(policy), *map(tables.get, ("facts", "rego", "shadow"))]
    beside = digest_of([contents.modules, contents.data, facts, repr(settings)])
    rules: dict[str, list[object]] = defaultdict(list)
    for steps, rule in policy.listed():
        rules[policy.source(*steps)].append(rule)
    if "replies" in tables:
        rules[policy.source("replies")].append(tables["replies"])
    readers = [kind.rules for kind in policy.rule_kinds if isinstance(kind, ListedRules) and kind.reads_facts]
    for name in policy.fact_kinds:
        rules[policy.source("facts", name)] += [readers, tables.get("replies")]
    return lambda source: (rules[source], beside) if source in rules else (policy.digest, facts)


def _without_shared_doubts(old: Answer, new: Answer) -> tuple[Answer, Answer]:
    """An unchanged rule that a log is too thin for is `replay`'s to report. It changes nothing."""
    return (
        Answer(old.objections, [doubt for doubt in old.doubts if doubt not in new.doubts]),
        Answer(new.objections, [doubt for doubt in new.doubts if doubt not in old.doubts]),
    )
