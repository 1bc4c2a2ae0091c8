"""The demo's drill: an agent's extracted invoices against known answers, under two prompts."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from tieout.cli import output
from tieout.cli.receipt_view import print_comparison
from tieout.drills import wording
from tieout.drills.comparison import compare
from tieout.drills.run import drill

_EXAMPLE = Path(__file__).parent / "example" / "drill"


def run(folder: Path) -> None:
    """Drill both prompts' answers in a copy under `folder`, and compare the receipts."""
    if find_spec("duckdb") is None:
        output.say("The drill's step is left out, because it needs an extra: pip install 'tieout[tables]'")
        return
    copy = shutil.copytree(_EXAMPLE, folder / "drill", copy_function=shutil.copyfile)
    output.say(
        ("A drill holds an agent's whole output against known answers. Is its new prompt better?", "bold")
    )
    before, after = (
        drill(copy / "answers.csv", copy / f"{prompt}.jsonl", key="invoice", profile=copy / "invoice.toml")
        for prompt in ("prompt-1", "prompt-2")
    )
    comparison = compare(before, after)
    print_comparison(comparison, wording.headline(comparison, "prompt 1", "prompt 2"), indent=2)
