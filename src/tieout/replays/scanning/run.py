"""`scan`: replay under a policy of tieout's own, with an inventory of the tools."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import asdict, replace

from tieout.gate.evaluator import Evaluator
from tieout.replays.audit import Setting
from tieout.replays.result import Replay
from tieout.replays.run import Logs, Watch, paths_of, replay_logs
from tieout.replays.scanning.calls import LoggedCall, logged_calls
from tieout.replays.scanning.inventory import Inventory, ToolUse
from tieout.replays.scanning.repeats import SOURCE, repeated_writes
from tieout.spread import Spread, in_turn
from tieout.transcripts.logs import Transcript

POLICY = Path(__file__).parent / "policy"


class Scan(Replay):
    """What a scan found. Beside all that a replay has, it lists the tools in the logs."""

    tools: list[ToolUse] = []  # noqa: RUF012 - msgspec copies it


def scan(*logs: Logs) -> Scan:
    """Check recorded conversations without a policy, for false replies and repeated writes.

    A log is a file, a folder, or `-`.
    """
    return scan_logs(paths_of(logs))


def scan_logs(
    paths: list[str],
    *,
    advance: Callable[[int], None] = lambda size: None,
    watch: Watch | None = None,
    learn: Callable[[Transcript, list[LoggedCall]], None] | None = None,
    spread: Spread = in_turn,
) -> Scan:
    """`advance`, `watch` and `spread` are as in a replay. `learn` hears of each conversation's calls."""
    evaluator, inventory = Evaluator(POLICY, None, None), Inventory()

    def take(transcript: Transcript, part: Replay) -> None:
        calls = list(logged_calls(transcript, evaluator.policy.settings.history.error_prefix))
        inventory.add(transcript, calls)
        part.findings += repeated_writes(transcript, calls)
        part.findings.sort(key=lambda finding: finding.message)
        for found in (part.findings, part.attempts, part.unchecked):
            # The user has no policy.toml to look in.
            found[:] = [replace(finding, source=SOURCE) for finding in found]
        if learn:
            learn(transcript, calls)
        if watch:
            watch(transcript, part)

    result = replay_logs(evaluator, paths, Setting(), advance=advance, watch=take, spread=spread)
    return Scan(**asdict(result), tools=inventory.tools())
