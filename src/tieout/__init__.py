"""Verify AI agents with deterministic code.

The names in `__all__` are the public API. Every other module is private. Names load on first use, so
that scoring a claim does not pay for a database driver or a WebAssembly runtime.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tieout.client.remote import connect as connect
    from tieout.drills.comparison import Comparison as Comparison
    from tieout.drills.comparison import compare as compare
    from tieout.drills.receipt import Receipt as Receipt
    from tieout.drills.run import drill as drill
    from tieout.errors import InputError as InputError
    from tieout.errors import TieoutError as TieoutError
    from tieout.errors import UnavailableError as UnavailableError
    from tieout.evidence.keys import Signer as Signer
    from tieout.evidence.verification import Verification as Verification
    from tieout.evidence.verify_files import verify as verify
    from tieout.gate.conversation import Conversation as Conversation
    from tieout.gate.decision import Blocked as Blocked
    from tieout.gate.decision import Decision as Decision
    from tieout.gate.gate import Gate as Gate
    from tieout.replays.result import Replay as Replay
    from tieout.replays.run import replay as replay
    from tieout.replays.scanning.run import Scan as Scan
    from tieout.replays.scanning.run import scan as scan
    from tieout.scoring.profile import Profile as Profile
    from tieout.scoring.result import Score as Score
    from tieout.scoring.scorer import score as score
    from tieout.store.tasks import Task as Task
    from tieout.views.verdict import Verdict as Verdict
    from tieout.worker.worker import Worker as Worker
    from tieout.workspace.local import open as open
    from tieout.workspace.workspace import Workspace as Workspace

_HOMES = {
    "InputError": "errors",
    "TieoutError": "errors",
    "UnavailableError": "errors",
    "Profile": "scoring.profile",
    "Score": "scoring.result",
    "score": "scoring.scorer",
    "Signer": "evidence.keys",
    "open": "workspace.local",
    "Workspace": "workspace.workspace",
    "connect": "client.remote",
    "Worker": "worker.worker",
    "Task": "store.tasks",
    "Verdict": "views.verdict",
    "verify": "evidence.verify_files",
    "Verification": "evidence.verification",
    "Gate": "gate.gate",
    "Conversation": "gate.conversation",
    "Decision": "gate.decision",
    "Blocked": "gate.decision",
    "replay": "replays.run",
    "Replay": "replays.result",
    "scan": "replays.scanning.run",
    "Scan": "replays.scanning.run",
    "drill": "drills.run",
    "Receipt": "drills.receipt",
    "compare": "drills.comparison",
    "Comparison": "drills.comparison",
}

__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'tieout' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"tieout.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
