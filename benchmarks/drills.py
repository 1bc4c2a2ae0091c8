"""A drill of a million rows against datacompy on polars, and of ten million alone. Whole processes.

The targets are for a baseline and an export that are written alike, in different orders, with one row in a
hundred changed. The other workloads are less kind. `--small` leaves out the ten million.
"""

import json
import sys
import tempfile
from pathlib import Path

import duckdb

from harness import PEERS_PYTHON, TIEOUT, duration, process, report, typical

PEER = Path(__file__).parent / "parts/datacompy_drill.py"
ROWS = 1_000_000
TABLE = """
select i as id, '{title}' || hash(i) % 50000 as customer, ['open', 'paid', 'void'][i % 3 + 1] as status,
  (hash(i, 1) % 1000000) / 100 + {change} as amount, (hash(i, 2) % 10000) / 10000 as rate,
  (hash(i, 3) % 500)::integer as quantity, date '2020-01-01' + (hash(i, 4) % 2000)::integer as due,
  timestamp '2024-01-01' + to_seconds((hash(i, 5) % 30000000)::bigint) as created,
  i % 7 = 0 as urgent, left(md5(i::varchar), 12) as reference
from range({start}, {end}) as numbers(i) order by hash(i, {start})
"""

#: The export's amounts have four decimal places, so that no line is the same on both sides.
RESPELT = "select * replace (amount::decimal(12, 4) as amount) from ({})"
#: What `write` is told for each of the workloads that are less kind.
HARDER = {
    "parquet": {"every second row wrong": {"every": 2}},
    "csv": {
        "every second row wrong": {"every": 2},
        "a quoted cell in each row": {"title": "customer, "},
        "amounts spelt differently": {"export": RESPELT},
    },
}


def write(folder, rows, suffix, *, every=100, title="customer ", export="{}"):
    """In another order, the export lacks a row in 1,000, has as many new ones, and changes one in `every`."""
    lost, change = rows // 1000, f"if(i % {every} = 0, 50, 0)"
    sides = {
        folder / f"baseline.{suffix}": TABLE.format(title=title, change=0, start=0, end=rows),
        folder / f"export.{suffix}": export.format(
            TABLE.format(title=title, change=change, start=lost, end=rows + lost)
        ),
    }
    with duckdb.connect(config={"temp_directory": str(folder / "spill")}) as database:
        for path, query in sides.items():
            database.execute(f"set enable_progress_bar = false; copy ({query}) to '{path}'")
    return list(sides), [lost, lost, (rows - lost) // every]


def drill(folder, sides, expected):
    (folder / "profile.toml").write_text("fields.amount = { absolute = 0.005 }")
    options = [
        "--key",
        "id",
        "--profile",
        folder / "profile.toml",
        "--out",
        folder / "receipt.json",
        "--json",
    ]
    used = process(TIEOUT, "drill", *sides, *options, codes=[1])
    [counts] = json.loads(used.output)["payload"]["dimensions"]
    assert [counts[f"{name}_count"] for name in ("missing", "extra", "invalid")] == expected
    return used


def race(folder, name, sides, expected, *, rounds, speed=None, memory=None):
    """Reports what each typically used, and returns ours."""
    used = [(drill(folder, sides, expected), process(PEERS_PYTHON, PEER, *sides)) for _ in range(rounds)]
    seconds = typical([[side.seconds for side in sides] for sides in used])
    ours, theirs = (side._replace(seconds=time) for side, time in zip(used[-1], seconds, strict=True))
    assert json.loads(theirs.output) == expected
    detail = f"{duration(ours.seconds)} against {duration(theirs.seconds)}"
    report(f"{name}: times as fast as datacompy", theirs.seconds / ours.seconds, detail, at_least=speed)
    detail = f"{ours.megabytes:.0f} MB against {theirs.megabytes:.0f} MB"
    report(f"{name}: share of its memory", ours.megabytes / theirs.megabytes, detail, at_most=memory)
    return ours


def main(folder, suffix, speed, growth):
    name = f"drill 1M rows of {suffix}"
    ours = race(folder, name, *write(folder, ROWS, suffix), rounds=5, speed=speed, memory=0.5)
    for workload, options in HARDER[suffix].items():
        race(folder, f"  with {workload}", *write(folder, ROWS, suffix, **options), rounds=2)
    if "--small" not in sys.argv:
        large, name = drill(folder, *write(folder, 10 * ROWS, suffix)), f"drill 10M rows of {suffix}"
        report(f"{name}: times 1M", large.seconds / ours.seconds, duration(large.seconds), at_most=growth)
        report(f"{name}: GiB of memory", large.megabytes / 1024, f"{large.megabytes:.0f} MB", at_most=1)


if __name__ == "__main__":
    for targets in (("parquet", 1.5, 12), ("csv", 1.3, 15)):
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), *targets)
