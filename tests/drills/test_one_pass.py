"""A drill that guesses types from the first rows, and proves them as it compares, gives the plain results."""

import csv
import json
import os
import random
import re
from collections import Counter

import duckdb
import pytest

import tieout
from tieout.drills.tables import engine, one_pass, survey
from tieout.tables.delimited import DELIMITERS
from tieout.values.spellings import Spelling

#: For each kind of column: what most of its cells are, and the cells that upset a guess from the first rows.
KINDS = {
    "count": (["1", "27", "-300", "0"], ["2.5", "27.0", "007", "1,200", "n/a", " 27 ", "A1"]),
    "amount": (["1.5", "1.50", "20.25"], ["$1.50", "€1.50", "R$ 1.50", "1,5", "(1.50)", "none yet", "NaN"]),
    "open": (["1.234", "5.678"], ["1,5", "1.5", "1234"]),
    "day": (["2026-03-04", "2026-11-30"], ["13/04/2026", "03/04/2026", "2026-03-04 10:00", "4 Mar 2026"]),
    "order": (["03/04/2026", "04/03/2026", "13/04/2026"], ["04/13/2026", "2026-04-03", "soon"]),
    "flag": (["true", "false"], ["TRUE", "1", "yes"]),
    "name": (["Ann", "a|b", "Åse", " Bo"], ["ann", "12", " ", 'say "hi"', "two\nlines"]),
    "sparse": ([""], ["1.5", "1.50", "word", "2026-03-04", "3"]),
}
KEYS = [
    (str, lambda n: f"{n}.0"),
    (str, lambda n: f"A{n}"),
    (str, lambda n: f"${n}"),
    (lambda n: f"k{n}", lambda n: f"K{n}"),
    (lambda n: f"{2000 + n}-01-13", lambda n: f"13 Jan {2000 + n}"),
    (str, lambda n: ""),
]
PLAN = """\
[tables.t]
baseline = "{}"
export = "{}"
key = "id"
references = [{{ columns = "parent", table = "t" }}]
"""


def tables(rng):
    """Two sides, with a few oddities that are mostly below the rows from which types are guessed."""
    kinds, (usual_key, odd_key) = rng.sample(list(KINDS), 3), rng.choice(KEYS)
    baseline = [
        {"id": usual_key(number), "parent": usual_key(rng.randrange(30))}
        | {kind: rng.choice(KINDS[kind][0]) for kind in kinds}
        for number in range(30)
    ]
    if rng.random() < 0.3:
        baseline = [dict(reversed(row.items())) for row in baseline]
    export = [dict(row) for row in baseline]
    for _ in range(rng.randrange(5)):
        number, kind = rng.randrange(30), rng.choice([*kinds, *kinds, "id"])
        cell = odd_key(number) if kind == "id" else rng.choice([*KINDS[kind][1], *KINDS[kind][0], ""])
        for side in rng.choice([[baseline], [export], [baseline, export]]):
            side[number][kind] = cell
    for side, chance in ((baseline, 0.05), (export, 0.2)):
        side += [dict(rng.choice(side))] * (rng.random() < chance)
        side.pop(rng.randrange(30))
    rng.shuffle(export)
    return baseline, export


def write(rng, path, rows, delimiter):
    suffix = rng.choice([".csv"] * 8 + [".jsonl", ".jsonl", ".parquet"])
    with path.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
        file.write(rng.choice(["", "", "\r\n", f" {delimiter * 4}\r\n"]) if suffix == ".csv" else "")
    if suffix == ".jsonl":
        path.with_suffix(suffix).write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif suffix == ".parquet":
        with duckdb.connect() as db:
            db.read_csv(str(path.with_suffix(".csv"))).write_parquet(str(path.with_suffix(suffix)))
    return path.with_suffix(suffix).name


def outcome(folder, *, in_detail):
    faults = folder / "faults.csv" if in_detail else None
    try:
        receipt = tieout.drill(plan=folder / "plan.toml", differences=faults)
    except tieout.InputError as error:
        return str(error)
    return receipt.payload, faults and faults.read_bytes()


@pytest.fixture
def joins(monkeypatch):
    """Notes each join of two sides: by "lines", by "cells" or "plain". A guess reads only six rows."""
    made, table = [], engine.Engine.table

    def noting(self, query, *more):
        if "full join" in query:
            made.append("lines" if "b_line" in query else "cells" if "is_usual" in query else "plain")
        return table(self, query, *more)

    monkeypatch.setattr(engine.Engine, "table", noting)
    for module in (survey, one_pass):
        monkeypatch.setattr(module, "HEAD", 3)
    monkeypatch.setattr(one_pass, "_SAMPLED_CELLS", 15)
    monkeypatch.setattr(one_pass, "_FEWEST_ROWS", 0)
    return made


def test_one_pass_gives_the_receipt_differences_and_refusals_of_two(tmp_path, monkeypatch, joins):
    ways = Counter()
    for seed in range(int(os.environ.get("TIEOUT_TEST_DRILLS", "30"))):
        rng = random.Random(seed)
        sides, delimiter = zip("be", tables(rng), strict=True), rng.choice(",,;\t")
        names = [write(rng, tmp_path / name, rows, delimiter) for name, rows in sides]
        (tmp_path / "plan.toml").write_text(PLAN.format(*names))
        joins.clear()
        quick = outcome(tmp_path, in_detail=seed % 3 > 0)
        ways[tuple(joins)] += 1
        with monkeypatch.context() as patch:
            patch.setattr(one_pass, "_FEWEST_ROWS", 2**60)
            assert quick == outcome(tmp_path, in_detail=seed % 3 > 0), f"seed {seed}"
    assert min(ways[way] for way in [("lines",), ("cells",), ("cells", "plain"), ("plain",)]) >= 1


def counts(tmp_path, baseline, export):
    for name, text in {"b.csv": baseline, "e.csv": export}.items():
        (tmp_path / name).write_text(text)
    found = tieout.drill(tmp_path / "b.csv", tmp_path / "e.csv", key="id").dimensions["rows"]
    return found.expected_count, found.missing_count, found.extra_count, found.invalid_count


ROWS = "id,v\n" + "".join(f"{number},{number}\n" for number in range(20))


def test_a_right_guess_takes_one_join(tmp_path, joins):
    assert counts(tmp_path, ROWS, ROWS.replace("19,19", "19,18\n18,18")) == (20, 0, 1, 1)
    assert joins == ["lines"]


def test_files_that_are_large_beside_the_memory_keep_their_rows(tmp_path):
    rows = "id,v\n" + "".join(f"{number},{'x' * 10_000}\n" for number in range(3400))
    (tmp_path / "b.csv").write_text(rows)
    (tmp_path / "e.csv").write_text(rows.replace("\n7,x", "\n7,y"))
    found = tieout.drill(tmp_path / "b.csv", tmp_path / "e.csv", key="id", memory_mib=128).dimensions["rows"]
    assert (found.expected_count, found.exported_count, found.invalid_count) == (3400, 3400, 1)


def test_the_last_cell_overrules_the_guess(tmp_path, joins):
    assert counts(tmp_path, f"{ROWS}20,007\n", f"{ROWS}20,007\n".replace(",15", ",15.0")) == (21, 0, 0, 1)
    assert joins == ["lines"]


def test_cells_that_are_written_alike_differ_if_the_last_rows_show_other_conventions(tmp_path, joins):
    rows = "id\tv\n" + "".join(f"{number}\t1.234\n" for number in range(20))
    assert counts(tmp_path, f"{rows}20\t1.5\n", f"{rows}20\t1,5\n") == (21, 0, 0, 20)
    assert joins == ["lines", "plain"]


@pytest.mark.parametrize("line", ["20,1,234.5", "20", "20,1.5,x"])
def test_an_uneven_line_is_refused_though_both_sides_have_it(tmp_path, joins, line):
    rows = "id,v\n" + "".join(f"{number},1.5\n" for number in range(5000)) + f"{line}\n"
    with pytest.raises(tieout.InputError, match=r"b\.csv:5002: the row has"):
        counts(tmp_path, rows, rows)


@pytest.mark.parametrize("side", ["b", "e"])
def test_an_uneven_line_is_refused_though_its_counterpart_is_sound(tmp_path, joins, side):
    rows = "id,v\n" + "".join(f"{number},1.5\n" for number in range(5000))
    sides = [rows + ("5000,1,234.5\n" if each == side else "5000,1.5\n") for each in "be"]
    with pytest.raises(tieout.InputError, match=rf"{side}\.csv:5002: the row has"):
        counts(tmp_path, *sides)


@pytest.mark.parametrize("delimiter", DELIMITERS)
def test_no_spelling_can_take_a_delimiter_into_its_cell(delimiter, capsys):
    """Otherwise a line with a cell too many would pass for a usual one. Python lists a pattern's parts."""
    re.compile(survey._without(delimiter, survey._any_of(list(Spelling))), re.DEBUG)
    parts = capsys.readouterr().out.partition("\n\n")[0]
    ranges = [range(int(low), int(high) + 1) for low, high in re.findall(r"RANGE \((\d+), (\d+)\)", parts)]
    assert ranges and not any(ord(delimiter) in each for each in ranges)
    assert str(ord(delimiter)) not in re.findall(r"LITERAL (\d+)", parts)
    assert not re.search("ANY|NEGATE|NOT_LITERAL|CATEGORY", parts)


def test_a_spelling_counts_that_only_the_export_has_in_a_line_that_differs(tmp_path, joins):
    rows = "id\tv\n" + "".join(f"{number}\t{number}\n" for number in range(20))
    assert counts(tmp_path, rows, rows.replace("19\t19", "19\t19,0")) == (20, 0, 0, 0)
    assert joins[0] == "lines"


def test_a_blank_line_does_not_hide_a_repeated_key(tmp_path, joins):
    with pytest.raises(tieout.InputError, match="2 rows have the key id=7"):
        counts(tmp_path, f"{ROWS}7,7\n", ROWS.replace("\n9,", "\n\n9,"))


def test_a_key_that_repeats_throughout_is_refused_without_pairing_every_copy(tmp_path, joins):
    rows = ROWS + "5,5\n" * 200_000
    with pytest.raises(tieout.InputError, match="200,001 rows have the key id=5"):
        counts(tmp_path, rows, rows)


@pytest.mark.parametrize("step", [1, -1])
def test_the_order_of_words_and_amounts_below_a_blank_head_does_not_settle_the_type(tmp_path, step):
    cells = [""] * 64 + (["to come"] * 600 + ["1.5"] * 700)[::step]
    rows = "id,v\n" + "".join(f"{number},{cell}\n" for number, cell in enumerate(cells))
    assert counts(tmp_path, rows, rows.replace("1.5", "1.50")) == (1364, 0, 0, 0)


@pytest.mark.parametrize("kind", ["integer", "ubigint", "decimal(38, 0)", "varchar", "double"])
def test_keys_that_are_stored_as_numbers_pair_by_value(tmp_path, kind):
    other = "2147483647" if kind == "integer" else "9007199254740992"
    sides = {
        tmp_path / "b.parquet": "unnest([1, 2, null, -1, 9007199254740993])",
        tmp_path / "e.parquet": f"unnest([2, 1, 1, null, {other}])::{kind}",
    }
    with duckdb.connect() as db:
        for path, keys in sides.items():
            db.sql(f"select {keys} as id").write_parquet(str(path))
    found = tieout.drill(*sides, key="id").dimensions["rows"]
    assert (found.missing_count, found.extra_count) == (2, 2)
