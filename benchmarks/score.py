"""Scoring against DeepDiff, its growth with size, and the start-up of `tieout score`.

It runs in the peers' environment, with tieout on the path, so that both sides take turns in one process.
"""

import json
import random
import sys
import tempfile
from decimal import Decimal
from functools import partial
from pathlib import Path

import tieout
from harness import (
    TIEOUT,
    beside_peers,
    duration,
    in_processor_time,
    peak_allocation,
    process,
    report,
    side_by_side,
)
from parts.claims import pair, reworded


def against_deepdiff():
    from deepdiff import DeepDiff

    claim, record = pair(50)
    all_off = reworded(claim), record
    for name, fields, (claim, record) in (
        ("fields", 50, pair(50)),
        ("fields", 500, pair(500)),
        ("fields, all a little off", 50, all_off),
        ("such fields, as decimals", 50, json.loads(json.dumps(all_off), parse_float=Decimal)),
    ):
        ours = partial(tieout.score, claim, record)
        theirs = partial(DeepDiff, record, claim, math_epsilon=0.2, ignore_string_case=True)
        assert (len(ours().fields), len(ours().wrong), len(theirs()["values_changed"])) == (fields, 2, 2)
        mine, other = in_processor_time(ours, theirs)
        detail = f"{duration(mine)} against {duration(other)}"
        report(f"score {fields} {name}: times as fast as DeepDiff", other / mine, detail, at_least=15)


def growth():
    for name, rule in (
        ("fields", ""),
        ("keyed items", 'key = "symbol"'),
        ("unordered items", "unordered = true"),
    ):
        profile, works = tieout.Profile.parse(f"[fields]\npositions = {{ {rule} }}"), []
        for fields in (5_000, 50_000):
            claim, record = pair(fields)
            if rule:
                random.Random(1).shuffle(claim["positions"])
            works.append(partial(tieout.score, claim, record, profile))
            assert len(works[-1]().wrong) == (20 if "unordered" in rule else 2)
        small, large = side_by_side(*works, rounds=3)
        detail = f"{duration(small)} to {duration(large)}"
        report(f"score, ten times the {name}: time", large / small, detail, at_most=15)
        small, large = map(peak_allocation, works)
        detail = f"{small / 1e6:.1f} MB to {large / 1e6:.1f} MB"
        report(f"score, ten times the {name}: memory", large / small, detail, at_most=15)


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("claim.json", "record.json")]
        for path, value in zip(paths, pair(20, wrong=0), strict=True):
            path.write_text(json.dumps(value))
        commands = [TIEOUT, "score", *paths], [sys.executable, "-c", "import click, msgspec, rich.table"]
        assert process(*commands[0]).output.startswith("NORMAL")
        rounds = [[process(*command).seconds for command in commands] for _ in range(15)]
    mine, bare = map(min, zip(*rounds, strict=True))
    detail = f"{duration(mine)} against {duration(bare)}"
    report("tieout score, whole process: times its libraries' import", mine / bare, detail, at_most=2)


if __name__ == "__main__":
    if "--peer" in sys.argv:
        against_deepdiff()
    else:
        beside_peers(__file__)
        growth()
        start_up()
