"""Tables in every format and as people save them; plans; and what is refused."""

import csv
import datetime as dt
import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import openpyxl
import psycopg
import pytest

import tieout

HEADER = ["id", "name", "total", "due", "zip"]
ROWS = [
    [1, "Åse, Bo", 1200.5, dt.date(2026, 3, 14), "007"],
    [2, 'say "hi"', 8.25, dt.date(2026, 4, 3), "0420"],
    [3, None, -0.75, None, "12"],
]
CLEAN = """\
id,name,total,due,zip
1,"Åse, Bo",1200.5,2026-03-14,007
2,"say ""hi\""",8.25,2026-04-03,0420
3,,-0.75,,12
"""
EUROPEAN = """\
id;name;total;due;zip\r
1;Åse, Bo;1.200,50;14.03.2026;007\r
2;"say ""hi\""";8,25;03.04.2026;0420\r
3;;-0,75;;12\r
"""
AS_JSON = "".join(json.dumps(dict(zip(HEADER, row, strict=True)), default=str) + "\n" for row in ROWS)

SAVED = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows-1252.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode.txt": EUROPEAN.replace(";", "\t").encode("utf-16"),
    "european.csv": EUROPEAN.encode("cp1252"),
    "hint.csv": f"sep=;\r\n{EUROPEAN}".encode(),
    "old-mac.csv": CLEAN.replace("\n", "\r").encode(),
    "titled.csv": f"Invoices due,,,,\n,,,,\n{CLEAN}".encode(),
    "blank-rows.csv": CLEAN.replace("\n2", "\n\n,,,,\n2").encode() + b"\n \n",
    "header.csv": CLEAN.replace("id,name,total", " ID ,Name,TOTAL ").encode(),
    "american.csv": CLEAN.replace("2026-03-14", "3/14/2026").replace("2026-04-03", "4/3/2026").encode(),
    "months.csv": CLEAN.replace("2026-03-14", "14-Mar-2026")
    .replace("2026-04-03", '"April 3, 2026"')
    .encode(),
    "money.csv": CLEAN.replace("1200.5", '"$1,200.50"').encode(),
    "accounts.csv": CLEAN.replace("-0.75", "0.75-").encode(),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": AS_JSON.encode(),
    "list.json": f"[{AS_JSON.strip().replace(chr(10), ',')}]".encode("utf-16"),
}


def counts(receipt, name="rows"):
    """Expected, missing, extra and invalid."""
    found = receipt.dimensions[name]
    return found.expected_count, found.missing_count, found.extra_count, found.invalid_count


@pytest.fixture
def drill(tmp_path, monkeypatch):
    """Drills two texts, or paths, by the key `id`."""
    monkeypatch.chdir(tmp_path)

    def run(baseline, export, **options):
        sides = {"baseline.csv": baseline, "export.csv": export}
        for name, side in sides.items():
            if isinstance(side, str):
                Path(name).write_text(side, "utf-8")
        paths = [name if isinstance(side, str) else side for name, side in sides.items()]
        return tieout.drill(*paths, **{"key": "id"} | options)

    return run


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name in sheets:
        sheet = book.create_sheet(name)
        for row in (["Invoices due"], [], HEADER, *ROWS):
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("name", [*SAVED, "book.xlsx", "typed.parquet"])
def test_a_table_as_people_save_it_gives_the_clean_files_counts(drill, tmp_path, name):
    saved = tmp_path / name
    if name in SAVED:
        saved.write_bytes(SAVED[name])
    elif name == "book.xlsx":
        workbook(saved, "Due")
    else:
        (tmp_path / "clean.csv").write_text(CLEAN, "utf-8")
        with duckdb.connect() as db:
            db.read_csv("clean.csv", dtype={"zip": "varchar"}).write_parquet(name)
    assert counts(drill(CLEAN, saved)) == counts(drill(saved, CLEAN)) == (3, 0, 0, 0)
    assert counts(drill(saved, CLEAN.replace("8.25", "8.26").replace("007", "7"))) == (3, 0, 0, 2)


@pytest.mark.parametrize(
    ("cell", "option", "same", "other"),
    [
        ("03/04/2026", {"dates": "dmy"}, "2026-04-03", "2026-03-04"),
        ('"1,234"', {"decimal": "comma"}, "1.2340", "1234"),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(drill, cell, option, same, other):
    unclear = f"id;due\n1;{cell}\n"
    with pytest.raises(tieout.InputError, match=f"export.csv.*'due'.*--{next(iter(option))}"):
        drill(f"id,due\n1,{same}\n", unclear)
    assert drill(f"id,due\n1,{same}\n", unclear, **option).status == "pass"
    assert drill(f"id,due\n1,{other}\n", unclear, **option).status == "fail"


def test_a_workbook_with_several_sheets_needs_one_named(drill, tmp_path):
    book = workbook(tmp_path / "book.xlsx", "March", "April")
    with pytest.raises(tieout.InputError, match="--sheet"):
        drill(CLEAN, book)
    assert drill(CLEAN, book, sheet="April").status == "pass"


@pytest.mark.parametrize(
    ("export", "message"),
    [
        ("id,name\n1,a\n2,b,c\n", r"export\.csv:3"),
        ('id,name\n1,a\n2,"b\n3,c\n', r"export\.csv:\d"),
        ("id,name,name\n1,a,b\n", "name"),
        ("number,name\n1,a\n", "no key column 'id'"),
        ("", r"export\.csv"),
        ('{"id": 1}\n{"id": \n', r"export\.csv:2"),
        ("PAR1\x15 cut off", "Parquet"),
    ],
)
def test_a_damaged_table_is_refused_and_no_row_is_dropped(drill, export, message):
    with pytest.raises(tieout.InputError, match=message):
        drill("id,name\n1,a\n2,b\n", export, differences="faults.csv")
    assert sorted(path.name for path in Path().iterdir()) == ["baseline.csv", "export.csv"]


def test_a_columns_type_comes_from_all_of_it(drill):
    rows = "".join(f"{number},{number}\n" for number in range(30_000))
    assert (
        counts(drill(f"id,code\n{rows}", f"id,code\n{rows.replace(',5' + chr(10), ',5.0' + chr(10))}"))[3]
        == 0
    )
    rows += "30000,A1\n"
    assert (
        counts(drill(f"id,code\n{rows}", f"id,code\n{rows.replace(',5' + chr(10), ',5.0' + chr(10))}"))[3]
        == 1
    )


def test_keys(drill):
    assert counts(drill("id,a\n,x\n1,y\n", "id,a\n1.0,y\n,x\n")) == (2, 0, 0, 0)
    assert counts(drill("id,a\n1,x\n", "id,a\n1,x\n1,x\n1,z\n")) == (1, 0, 2, 1)
    assert counts(drill("id,a\n1,x\n1,y\n", "id,a\n1,y\n1,z\n", key=["id", "a"])) == (2, 1, 1, 0)
    assert drill("id,a\n", "id,a\n").status == "indeterminate"
    with pytest.raises(tieout.InputError, match="2 rows have the key id=1"):
        drill("id,a\n1,x\n1,y\n", "id,a\n")


def test_a_lost_column_makes_every_row_invalid(drill):
    assert counts(drill("id,a,b\n1,x,y\n2,x,y\n", "id,a\n1,x\n2,x\n")) == (2, 0, 0, 2)


def test_names_and_cells_stay_text_in_queries_and_spreadsheets(drill, tmp_path):
    odd = tmp_path / "it's [a] *.csv"
    header = 'id,"a""); drop table x; --"\n'
    odd.write_text(f"{header}=1+1,=cmd()\n@x,-5\n")
    receipt = drill(odd, f"{header}=1+1,+SUM(A1)\n@x,-6\n", differences="faults.csv")
    with Path("faults.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [(row["baseline"], row["export"]) for row in csv.DictReader(file)]
    assert cells == [("'=cmd()", "'+SUM(A1)"), ("-5", "-6")]
    receipt.save("receipt.json")
    assert not any(word in Path("receipt.json").read_text() for word in ("cmd", "drop", ".csv", "score"))


def test_a_query_is_drilled_read_only_and_its_digest_ignores_the_order_of_rows(tmp_path, database_url):
    path = database_url.removeprefix("sqlite:///")
    script = "create table t (id int, total numeric); insert into t values (1, 2.5), (2, null), (10, 7)"
    if path == database_url:
        with psycopg.connect(database_url) as database:
            database.execute(script)
    else:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
    (tmp_path / "export.csv").write_text("id,total\n1,2.50\n2,\n10,8\n")

    def drill(query):
        side = f'baseline = {{ url = "{database_url}", query = "{query}" }}'
        (tmp_path / "plan.toml").write_text(f'[tables.t]\n{side}\nexport = "export.csv"\nkey = "id"')
        return tieout.drill(plan=tmp_path / "plan.toml")

    with pytest.raises(tieout.TieoutError, match=r"plan\.toml:2"):
        drill("delete from t returning *")
    first = drill("select * from t order by id")
    assert counts(first, "t") == (3, 0, 0, 1)
    assert first.payload == drill("select * from t order by id desc").payload
    assert not tieout.compare(first, drill("select id, total + 1 as total from t")).comparable


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('coverge = "partial"', r"plan\.toml:5.*'coverage'"),
        ('references = [{ columns = "a", table = "tt" }]', r"plan\.toml:5.*no table 'tt'"),
        ('rename.b = "a"', "has no renamed column 'b'"),
    ],
)
def test_a_faulty_plan_is_refused(tmp_path, line, message):
    (tmp_path / "t.csv").write_text("id,a\n1,2\n")
    (tmp_path / "plan.toml").write_text(
        f'[tables.t]\nbaseline = "t.csv"\nexport = "t.csv"\nkey = "id"\n{line}'
    )
    with pytest.raises(tieout.InputError, match=message):
        tieout.drill(plan=tmp_path / "plan.toml")


def test_partial_coverage_is_no_pass(tmp_path, cli):
    Path("t.csv").write_text("id,a\n1,2\n")
    Path("plan.toml").write_text(
        'tables.t = { baseline = "t.csv", export = "t.csv", key = "id", coverage = "partial" }'
    )
    assert cli("drill", "--plan", "plan.toml", "--out", "receipt.json").exit_code == 3


def test_cells_that_would_run_together_differ(drill):
    baseline = "id,a,b\n1,x\x1f,y\n2,,y\n3,x,y\n4,x,y\n5,x,y\n,x,y\n"
    export = "id,a,b\n1,x,\x1fy\n2,\x1e,y\n3,x,y\n3.0,x,z\n4,x,y\n4,x,y\n6,x,y\n,x,z\n"
    assert counts(drill(baseline, export)) == (6, 1, 3, 4)
