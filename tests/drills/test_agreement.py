"""The SQL comparison gives `tieout.score`'s answer for every cell, on each side of every limit."""

import csv
import datetime as dt
import random
from decimal import Decimal

import duckdb
import pytest

import tieout

ROWS = 400


def numbers(limit):
    def pair(rng):
        record = Decimal(rng.choice([0, 1, rng.randrange(10**5), rng.randrange(10**14)])).scaleb(-2)
        record *= rng.choice([1, -1]) if record else 1
        hair = Decimal(1).scaleb(-rng.randrange(2, 22)) * rng.choice([0, 0, 1, -1])
        claim = record + rng.choice([0, 1, -1, 2]) * limit(record) + hair
        return f"{record:f}", rng.choice(
            [f"{claim:f}", f"{claim:f}", f"${claim:,f}", f"{claim:e}", "n/a", "NaN"]
        )

    return pair


def integers(rng):
    record = rng.choice([0, 7, 2**53, 10**30]) + rng.randrange(3)
    return str(record), rng.choice(
        [str(record), f"{record}.0", f"{record}.5", str(record + 1), f"{record:,}"]
    )


def timestamps(rng):
    record = dt.datetime(2025, 3, 30, tzinfo=dt.UTC) + dt.timedelta(seconds=rng.randrange(4 * 3600))
    claim = record + dt.timedelta(seconds=rng.choice([0, 5, -5]), microseconds=rng.choice([0, 1, -1]))

    def spell(time):
        shifted = time.astimezone(dt.timezone(dt.timedelta(minutes=rng.choice([0, 120, -330]))))
        return rng.choice([shifted.isoformat(), time.isoformat().replace("+00:00", rng.choice(["Z", ""]))])

    return spell(record), spell(claim)


def dates(rng):
    clock = rng.choice(["", "T23:59:59", "T00:00:00Z", "T23:30:00-01:00", "T00:30:00+01:00", "T23:30:00Z"])
    return "2025-03-10", f"2025-03-{rng.choice([9, 10, 10, 11]):02}{clock}"


def among(*words):
    return lambda rng: (rng.choice(words), rng.choice(words))


TEXTS = among("Straße", "STRASSE", "café", "cafe\u0301", "a b", "AB", "a\u00a0b", "İ", "i", "007", "7")

#: For each column: its options in the profile, and what makes a record's cell and a claim's.
COLUMNS = {
    "relative": ('type = "float"', numbers(lambda record: max(abs(record), Decimal("1e-9")) / 1000)),
    "percent": ('type = "float", relative = 0.07', numbers(lambda record: abs(record) * Decimal("0.07"))),
    "cent": ('type = "float", absolute = 0.01', numbers(lambda record: Decimal("0.01"))),
    "zero": ('type = "float", absolute = 0', numbers(lambda record: 0)),
    "count": ('type = "integer"', integers),
    "time": ('type = "timestamp"', timestamps),
    "day": ('type = "date"', dates),
    "name": ('type = "string"', TEXTS),
    "code": ('type = "exact"', TEXTS),
    "flag": ('type = "boolean"', among("true", "false", "TRUE", "1", "0")),
}


def profile_of(columns, zone="UTC"):
    rules = "".join(f"{name} = {{ {COLUMNS[name][0]} }}\n" for name in columns)
    return tieout.Profile.parse(f'timezone = "{zone}"\n[fields]\n{rules}')


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", *rows[0]])
        writer.writeheader()
        writer.writerows({"id": number} | row for number, row in enumerate(rows))
    return path


@pytest.fixture(autouse=True, params=["in two passes", "in one pass"])
def either_way(request, monkeypatch):
    if request.param == "in one pass":
        monkeypatch.setattr("tieout.drills.tables.one_pass._FEWEST_ROWS", 0)


def assert_agreement(folder, sides, records, claims, profile):
    wrong = {
        (f"id={number}", field.path)
        for number, (record, claim) in enumerate(zip(records, claims, strict=True))
        for field in tieout.score(claim, record, profile).wrong
    }
    assert 0 < len(wrong) < ROWS * len(records[0])
    tieout.drill(*sides, key="id", profile=profile, differences=folder / "faults.csv")
    with (folder / "faults.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {(row["key"], row["field"]) for row in csv.DictReader(file)} == wrong
    counts = tieout.drill(*sides, key="id", profile=profile).dimensions["rows"]
    assert counts.invalid_count == len({key for key, _ in wrong})


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
@pytest.mark.parametrize("column", COLUMNS)
def test_cells_of_text(tmp_path, column, zone):
    rng = random.Random(f"{column} {zone}")
    pairs = [[None if rng.random() < 0.05 else cell for cell in COLUMNS[column][1](rng)] for _ in range(ROWS)]
    records, claims = ([{column: pair[side]} for pair in pairs] for side in (0, 1))
    sides = write_csv(tmp_path / "a.csv", records), write_csv(tmp_path / "b.csv", claims)
    assert_agreement(tmp_path, sides, records, claims, profile_of([column], zone))


@pytest.mark.parametrize("column", ["relative", "percent", "cent", "zero"])
def test_doubles_in_parquet(tmp_path, column):
    rng = random.Random(column)

    def double(text):
        odd = rng.choice([float("nan"), float("inf"), -0.0, 5e-324, 1.7e308, None])
        return odd if text == "n/a" or rng.random() < 0.1 else float(text.replace("$", "").replace(",", ""))

    pairs = [list(map(double, COLUMNS[column][1](rng))) for _ in range(ROWS)]
    records, claims = ([{column: pair[side]} for pair in pairs] for side in (0, 1))
    sides = tmp_path / "a.parquet", tmp_path / "b.parquet"
    for path, rows in zip(sides, (records, claims), strict=True):
        texts = write_csv(path.with_suffix(".csv"), rows)
        with duckdb.connect() as db:
            db.read_csv(str(texts), dtype=["bigint", "double"]).write_parquet(str(path))
    assert_agreement(tmp_path, sides, records, claims, profile_of([column]))
