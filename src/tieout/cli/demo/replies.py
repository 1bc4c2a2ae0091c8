"""The demo's reply check: a false reply is stopped, and the corrected one is delivered."""

import shutil
from pathlib import Path

from tieout.cli import output
from tieout.cli.output import QUIET
from tieout.documents import json_text
from tieout.gate.gate import Gate

_EXAMPLE = Path(__file__).parent / "example" / "replies"
_REPLIES = [
    "I've cancelled order A-1203.",
    "I couldn't cancel order A-1203, because it has already shipped.",
]


def run(folder: Path) -> None:
    copy = shutil.copytree(_EXAMPLE, folder / "replies", copy_function=shutil.copyfile)
    history, gate = json_text.load(copy / "history.json"), Gate.load(copy)
    output.say(("A call has failed. The gate stops the agent's false reply, and it tries again.", "bold"))
    for text in _REPLIES:
        decision = gate.check({"reply": text, "history": history})
        output.say("  ", output.status(decision.verdict), f'{"":{8 - len(decision.verdict)}}"{text}"')
        for finding in decision.findings:
            output.say((f"{'':10}{finding.rule}: {finding.detail}", QUIET))
