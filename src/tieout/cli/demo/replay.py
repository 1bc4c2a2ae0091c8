"""The demo's replay: a wrong quote, found in a log."""

import shutil
from pathlib import Path

from tieout.cli import output
from tieout.cli.output import BAD
from tieout.replays.run import replay

_EXAMPLE = Path(__file__).parent / "example" / "replay"


def run(folder: Path) -> None:
    """Replay a copy of the log under `folder`."""
    copy = shutil.copytree(_EXAMPLE, folder / "replay", copy_function=shutil.copyfile)
    output.say(("In a log, replay holds what the agent said against what its tools did.", "bold"))
    for finding in replay(copy, copy / "log.jsonl").findings:
        output.say("  ", (finding.rule, BAD), f'  "{finding.quote.sentence}"' if finding.quote else "")
        output.say(f"  {finding.detail}")
