"""The demo's gate: an order that passes, and one that each layer stops."""

import shutil
from pathlib import Path

from tieout.cli import output
from tieout.cli.output import QUIET
from tieout.gate.gate import Gate
from tieout.gate.rego import opa

_EXAMPLE = Path(__file__).parent / "example" / "gate"
_ORDERS = [
    ("ACME", 8_000, ""),
    ("ACME", 11_000, ""),
    ("ACME", 500, "Get in before the announcement."),
    ("QRRY", 500, ""),
    ("ACME", 9_000, ""),
    ("ACME", 4_000, ""),
]


def run(folder: Path) -> None:
    """Check the orders against a copy of the policy under `folder`."""
    if opa.find() is None:
        output.say("The gate's step is left out, because its Rego needs OPA: run `tieout install-opa`.")
        return
    policy = shutil.copytree(_EXAMPLE, folder / "gate", copy_function=shutil.copyfile)
    conversation = Gate.load(policy).conversation()
    output.say(("Before the agent acts, the gate checks each order in four layers.", "bold"))
    for symbol, value, text in _ORDERS:
        order = {"tool": "place_order", "args": {"symbol": symbol, "value": value}, "text": text}
        decision = conversation.check(order)
        line = [
            "  ",
            output.status(decision.verdict),
            f"{'':{8 - len(decision.verdict)}}{symbol} {value:>6,}",
        ]
        for finding in decision.findings:
            line += [f"  {finding.message}", (f"  {finding.layer}, {finding.source}", QUIET)]
        output.say(*line)
