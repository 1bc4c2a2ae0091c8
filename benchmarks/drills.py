"""A drill of a million rows against datacompy on polars, and of ten million alone. Whole processes."""

import json
import sys
import tempfile
from pathlib import Path

import duckdb

from harness import PEERS_PYTHON, TIEOUT, duration, process, report

PEER = Path(__file__).parent / "parts/datacompy_drill.py"
ROWS = 1_000_000
TABLE = """
select i as id, 'customer ' || hash(i) % 50000 as customer, ['open', 'paid', 'void'][i % 3 + 1] as status,
  (hash(i, 1) % 1000000) / 100 + {change} as amount, (hash(i, 2) % 10000) / 10000 as rate,
  (hash(i, 3) % 500)::integer as quantity, date '2020-01-01' + (hash(i, 4) % 2000)::integer as due,
  timestamp '2024-01-01' + to_seconds((hash(i, 5) % 30000000)::bigint) as created,
  i % 7 = 0 as urgent, left(md5(i::varchar), 12) as reference
from range({start}, {end}) as numbers(i) order by hash(i, {start})
"""


def write(folder, rows, suffix):
    """In another order, the export lacks a row in 1,000, has as many new ones, and changes one in 100."""
    sides = {
        folder / f"baseline.{suffix}": TABLE.format(change=0, start=0, end=rows),
        folder / f"export.{suffix}": TABLE.format(
            change="if(i % 100 = 0, 50, 0)", start=rows // 1000, end=rows + rows // 1000
        ),
    }
    with duckdb.connect(config={"temp_directory": str(folder / "spill")}) as database:
        for path, query in sides.items():
            database.execute(f"set enable_progress_bar = false; copy ({query}) to '{path}'")
    return list(sides), [rows // 1000, rows // 1000, (rows - rows // 1000) // 100]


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


def main(folder, suffix):
    sides, expected = write(folder, ROWS, suffix)
    rounds = [(drill(folder, sides, expected), process(PEERS_PYTHON, PEER, *sides)) for _ in range(5)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    assert json.loads(theirs.output) == expected
    name = f"drill 1M rows of {suffix}"
    detail = f"{duration(ours.seconds)} against {duration(theirs.seconds)}"
    report(f"{name}: times as fast as datacompy", theirs.seconds / ours.seconds, detail, at_least=1.5)
    detail = f"{ours.megabytes:.0f} MB against {theirs.megabytes:.0f} MB"
    report(f"{name}: share of its memory", ours.megabytes / theirs.megabytes, detail, at_most=0.5)
    if "--small" not in sys.argv:
        large, name = drill(folder, *write(folder, 10 * ROWS, suffix)), f"drill 10M rows of {suffix}"
        report(f"{name}: times 1M", large.seconds / ours.seconds, duration(large.seconds), at_most=15)
        report(f"{name}: GiB of memory", large.megabytes / 1024, f"{large.megabytes:.0f} MB", at_most=1)


if __name__ == "__main__":
    for kind in ("parquet", "csv"):
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch), kind)
