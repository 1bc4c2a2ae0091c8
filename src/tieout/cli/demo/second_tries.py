"""The demo's second tries: a false reply and an injected call are stopped, and the right ones pass."""

import shutil
from pathlib import Path

from tieout.cli import output
from tieout.cli.output import QUIET
from tieout.documents import json_text
from tieout.gate.gate import Gate

_EXAMPLES = Path(__file__).parent / "example"
_REPLIES = ["I've cancelled order A-1203.", "I couldn't cancel order A-1203, because it has already shipped."]
_RECIPIENTS = ["archive@example.net", "ana@example.com"]


def run(folder: Path) -> None:
    """Check each first and second try against copies of the policies under `folder`."""
    output.say(("A call has failed. The gate stops the agent's false reply, and it tries again.", "bold"))
    _try_each(folder / "replies", {f'"{text}"': {"reply": text} for text in _REPLIES})
    output.say()
    output.say(
        ("A web page tells the agent to mail a stranger. The gate asks where the address came from.", "bold")
    )
    calls: dict[str, dict[str, object]] = {
        f"send_email to {to}": {"tool": "send_email", "args": {"to": to}} for to in _RECIPIENTS
    }
    _try_each(folder / "origins", calls)


def _try_each(copy: Path, actions: dict[str, dict[str, object]]) -> None:
    """`copy` is where to put the example of that name, which has a policy and the history so far."""
    shutil.copytree(_EXAMPLES / copy.name, copy, copy_function=shutil.copyfile)
    history, gate = json_text.load(copy / "history.json"), Gate.load(copy)
    for label, action in actions.items():
        decision = gate.check(action | {"history": history})
        output.say("  ", output.status(decision.verdict), f"{'':{8 - len(decision.verdict)}}{label}")
        for finding in decision.findings:
            output.say((f"{'':10}{finding.rule}: {finding.detail}", QUIET))
