"""How the time to check a payment grows with the length of a message, on the texts that cost the most."""

import tempfile
import time
from itertools import count
from pathlib import Path

import tieout
from harness import duration, report, typical
from tieout.prose.reader import LONGEST_MESSAGE

POLICY = """
[[quote]]
id = "wrong"
[money.pay]
amount = "args.amount"
[[confirmation]]
id = "unconfirmed"
tools = ["pay"]
"""
TEXTS = {
    "ordinary sentences": "These terms apply to every order that is placed with us. ",
    "letters between two amounts": "a",
    "a list of amounts": "- Item: $7\n",
    "one endless sum": "$7 + ",
    "a table": "| Item | $7 |\n",
    "broken quotes": "> # a\nb\n",
    "open strike-outs": "~~a ",
}
SERIAL = count()


def seconds(gate, unit, length):
    """Every text is a little different, so that none is answered from a cache."""
    filling = unit * ((length - 100) // len(unit))
    text = f"You will be charged $5 ({next(SERIAL)}).\n\n| a | b |\n|---|---|\n{filling} or $6"
    history = [{"role": "assistant", "content": text}, {"role": "user", "content": "Yes."}]
    start = time.process_time()
    assert not gate.check({"tool": "pay", "args": {"amount": 501}, "history": history})
    return time.process_time() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "policy.toml").write_text(POLICY)
        loaded = tieout.Gate.load(folder)
        for name, repeated in TEXTS.items():
            lengths = LONGEST_MESSAGE // 10, LONGEST_MESSAGE
            short, long = typical([[seconds(loaded, repeated, each) for each in lengths] for _ in range(3)])
            detail = f"{duration(short)}, {duration(long)}"
            report(f"a message ten times as long: {name}", long / short, detail, at_most=15)
