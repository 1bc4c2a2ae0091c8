"""Drills neither pass nor accuse by a misreading: currencies, workbooks, encodings and long rows."""

import csv
import datetime as dt
import json
import zipfile
from pathlib import Path

import pytest

import tieout
from support import workbooks
from tieout.drills.tables.formats.books import marks


@pytest.fixture
def drill(tmp_path, monkeypatch):
    """Drills texts, bytes or paths by the key `id`. Gives the key, field and reason of each difference."""
    monkeypatch.chdir(tmp_path)

    def run(baseline, export, **options):
        paths = []
        for name, side in {"baseline.csv": baseline, "export.csv": export}.items():
            if not isinstance(side, Path):
                Path(name).write_bytes(side.encode() if isinstance(side, str) else side)
            paths.append(side if isinstance(side, Path) else name)
        tieout.drill(*paths, key="id", differences="faults.csv", **options)
        with Path("faults.csv").open(encoding="utf-8-sig", newline="") as file:
            return {(row["key"], row["field"]): row["reason"] for row in csv.DictReader(file)}

    return run


def column(*cells):
    return "id,v\n" + "".join(f'{number},"{cell}"\n' for number, cell in enumerate(cells))


def wrong_rows(faults):
    return sorted(int(key.removeprefix("id=")) for key, _ in faults)


@pytest.mark.parametrize("profile", [None, tieout.Profile.parse("")], ids=["equal", "within tolerance"])
@pytest.mark.parametrize("uncommon", [False, True])
def test_a_changed_currency_is_a_difference(drill, profile, uncommon):
    pairs = [("$100", "¥100"), ("€25", "$25"), ("25 €", "£25"), ("$5", "$5.00"), ("$5", "5"), ("5", "€5")]
    if uncommon:
        pairs += [("USD 5", "EUR 5"), ("R$ 5", "$5"), ("5 kr", "SEK 5"), ("US$5", "$ 5"), ("€(5)", "-5 EUR")]
        pairs += [("5%", "$0.05"), ("$0.05", "5%"), ("5%", "0.05")]
    faults = drill(*(column(*side) for side in zip(*pairs, strict=True)), profile=profile)
    assert wrong_rows(faults) == ([0, 1, 2, 6, 7, 11, 12] if uncommon else [0, 1, 2])


def test_a_changed_currency_in_a_key_is_a_difference(drill):
    assert list(drill("id,v\n$1,a\n$2,b\n", "id,v\n¥1,a\n$2.0,b\n")) == [("id=$1", "id")]


@pytest.mark.parametrize(
    "cells",
    [
        (" $ (1,200.50)", " $ -   ", " $ 15.00 "),
        (" (1,200.50)", " -   ", " 15.00 "),
        ("-R$ 1.200,50", "R$ 0,00", "R$ 15,00"),
        ("−1\u00a0200,50 kr", "- kr", "15 kr"),
        ("(1,200.50) USD", "USD 0", "USD 15"),
        ("-120050%", "0%", "1,500.0%"),
    ],
)
def test_accounting_formats_and_lettered_signs(drill, cells):
    plain = column("-1200.50", "0", "15.00")
    assert not drill(plain, column(*cells)) and not drill(column(*cells), plain)
    assert wrong_rows(drill(column(*cells), column("1200.50", "1", "15.01"))) == [0, 1, 2]


@pytest.mark.parametrize(("length", "end"), [(300 * 1024, ""), (300 * 1024, "\n"), (9 * 2**20, "\n")])
def test_a_long_last_row_is_not_dropped(tmp_path, length, end):
    (tmp_path / "a.csv").write_text(f"id,v\n1,a\n\n2,{'x' * length}{end}")
    (tmp_path / "b.csv").write_text("id,v\n1,a\n")
    assert (
        tieout.drill(tmp_path / "a.csv", tmp_path / "b.csv", key="id").dimensions["rows"].missing_count == 1
    )


def test_a_bare_dash_is_no_zero_and_leaves_its_column_numbers(drill):
    assert wrong_rows(drill(column("-", "-", "1.50"), column("0", "-", "1.5"))) == [0]


def test_a_header_of_two_rows(drill):
    plain = "id,Q1 total,Q2 total,note\n1,5,6,x\n"
    assert not drill(plain, ",Q1,Q2,\nid,total,total,note\n1,5,6,x\n")
    assert not drill("id,paid,refunded\n1,5,6\n", "id,Money,\n,paid,refunded\n1,5,6\n")


SHEET = [
    ["id", "rate", "opens", "zip", "total", "discount"],
    [(1, "000"), (0.15, "0%"), dt.time(13, 30), (7, "00000"), 1.1 * 3, "#N/A"],
    [(2, "000"), (0.075, "0.0%"), dt.time(9, 5, 7), (12345, "00000"), 0.1 + 0.2, 5.5],
]
AS_SHOWN = (
    "id,rate,opens,zip,total,discount\n001,15%,1:30 PM,00007,3.3,#N/A\n002,7.5%,9:05:07,12345,0.3,5.50\n"
)
AS_STORED = (
    "id,rate,opens,zip,total,discount\n"
    f"1,0.15,13:30:00,7,{1.1 * 3},#N/A\n2,0.075,09:05:07,12345,{0.1 + 0.2},5.5\n"
)


@pytest.mark.parametrize("kind", workbooks.KINDS)
def test_a_workbook_equals_its_own_csv(drill, tmp_path, kind):
    book = workbooks.KINDS[kind](tmp_path / f"book.{kind}", [[], *([None, *row] for row in SHEET)])
    for text in (AS_SHOWN, AS_STORED):
        assert not drill(text, book) and not drill(book, text)
    changes = {"15%": "15", "PM": "AM", "00007": "0007", "3.3": "3.30000000000001", "#N/A": ""}
    changed = AS_SHOWN
    for old, new in changes.items():
        changed = changed.replace(old, new)
    expected = {("id=001", field) for field in SHEET[0][1:]}
    assert drill(changed, book).keys() == drill(book, changed).keys() == expected


@pytest.mark.parametrize("kind", workbooks.KINDS)
def test_a_unit_in_a_cells_format_counts(drill, tmp_path, kind):
    def book(name, *cells):
        return workbooks.KINDS[kind](tmp_path / f"{name}.{kind}", [["id", "v"], *map(list, enumerate(cells))])

    yen, dollars = "[$JPY] #,##0", "[$USD] #,##0.00"
    first = book("a", (100, yen), (-1.234, dollars), (1.1 * 3, dollars), (0.05, "0%"), 7)
    assert not drill(column("100", "-1.234", "3.3", "0.05", "7"), first)
    assert not drill(first, column("¥100", "($1.234)", "$3.30", "5%", "€7"))
    wrong = column("$100", "-€1.234", "£3.30", "$0.05", "7")
    assert wrong_rows(drill(first, wrong)) == wrong_rows(drill(wrong, first)) == [0, 1, 2, 3]
    second = book("b", (100, dollars), -1.234, (3.3, dollars), (0.05, dollars), (7, yen))
    assert wrong_rows(drill(first, second)) == [0, 3]


@pytest.mark.parametrize(
    ("number_format", "shown"),
    [
        ('"¥"#,##0;[Red]"¥"\\-#,##0', "¥5"),
        ("#,##0.00\\ [$€-407]", "€5"),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$5"),
        ("#,##0\\ \\k\\r", "5 kr"),
        ("[$R-1C09]\\ #,##0.00", "R 5"),
        ("[Blue]£General", "£5"),
        ("0.0%", "500%"),
        ('0.0"%"', "5%"),
        ("(00) 00", "(00) 05"),
        ("[<=99]0\\-0;000", "0-5"),
        *((other, None) for other in ("#,##0.00\\ _€", "[$-409]0.0", '0.0" kg"', "General", "@")),
    ],
)
def test_the_unit_of_a_number_format(number_format, shown):
    mark = marks.of_format(number_format)
    assert (mark and mark(5).shown) == shown


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_per_cent_sign_in_quotes_does_not_scale(drill, tmp_path, kind):
    book = workbooks.KINDS[kind](
        tmp_path / f"a.{kind}", [["id", "v"], [0, (5, '0"%"')], [1, (2.5, r"0.0\%")]]
    )
    assert not drill(book, column("5%", "2.5%")) and not drill(book, column("5", "2.5"))
    assert wrong_rows(drill(book, column("500%", "250%"))) == [0, 1]


def test_names_with_a_version_or_a_year_are_no_amounts(drill):
    assert wrong_rows(drill(column("CVE 2024", "PHP 8.1"), column("2024", "PHP 8.10"))) == [0, 1]
    assert wrong_rows(drill(column("CAD 20", "CAD 500", "CAD 12.5"), column("20", "$500", "13"))) == [2]


@pytest.mark.parametrize("word", ["n/a", "NULL", "—", "see note 4"])
@pytest.mark.parametrize("place", [0, 99])
def test_a_stray_word_leaves_its_column_numbers_or_dates(drill, word, place):
    for ours, theirs, wrong in [("50%", "0.5", "5"), ("4 March 2026", "2026-03-04", "2026-04-03")]:
        baseline, export = [ours] * 100, [theirs] * 100
        baseline[place] = export[place] = word
        assert not drill(column(*baseline), column(*export))
        export[place], export[50] = "", wrong
        assert wrong_rows(drill(column(*baseline), column(*export))) == sorted([place, 50])


def test_when_words_make_a_column_text(drill, cli):
    assert not drill(column("n/a", "n/a", "1.50"), column("n/a", "n/a", "1.5"))
    for others in (["red", "blue"], ["1.2.3"], ["007"], ["A17"]):
        assert wrong_rows(drill(column("1.10", *others), column("1.1", *others))) == [0]
    assert not drill(column("03/04/2026", "n/a"), column("03/04/2026", "n/a"))
    assert "--dates" in cli("drill", "baseline.csv", "export.csv", "--key", "id", "--out", "r.json").stderr
    assert not drill(column("03/04/2026", "n/a"), column("2026-04-03", "n/a"), dates="dmy")


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ("Müller", "Mu\u0308ller", "accents"),
        ("a b", " a  b", "white space"),
        ("2026-03-04", "46085", "date format"),
        ("46085.5", "4.3.2026 12:00", "date format"),
    ],
)
def test_a_difference_that_is_hard_to_see_names_its_cause(drill, ours, theirs, cause):
    [reason] = drill(column(ours, ""), column(theirs, "")).values()
    assert cause in reason
    assert list(drill(column(ours), column("46086")).values()) == ["differs"]
    if cause != "date format":
        assert not drill(column(ours), column(theirs), profile=tieout.Profile.parse(""))


def test_points_with_the_month_first(drill):
    assert not drill(column("04.13.2026"), column("2026-04-13"))
    both, iso = column("04.13.2026", "04.03.2026"), column("2026-04-13", "2026-04-03")
    assert not drill(iso, both, dates="mdy") and not drill(both, iso, dates="mdy")
    with pytest.raises(tieout.InputError, match="--dates"):
        drill(both, iso)


def test_rand_and_ids_that_look_like_it(drill):
    assert wrong_rows(drill(column("R 120.00", "R5.50", "R 7"), column("120", "ZAR 5.5", "$7"))) == [2]
    assert wrong_rows(drill(column("R1.10", "R1.2"), column("R1.1", "R1.2"))) == [0]
    assert wrong_rows(drill(column("TOP 10", "CAD-5"), column("10", "-5"))) == [0, 1]


def test_lengths_of_time_and_codes_with_dashes(drill, tmp_path):
    rows = [["id", "worked", "ssn"], [1, (dt.timedelta(hours=36), "[h]:mm"), (12345678, "000-00-0000")]]
    book = workbooks.xlsx(tmp_path / "book.xlsx", rows)
    assert not drill("id,worked,ssn\n1,36:00,012-34-5678\n", book)
    assert not drill("id,worked,ssn\n1,129600,12345678\n", book)


def test_an_id_that_a_workbook_rounded_is_a_difference(drill, tmp_path):
    book = workbooks.xlsx(tmp_path / "book.xlsx", [["id", "card"], [1, 4111111111111110]])
    assert list(drill("id,card\n1,4111111111111111\n", book)) == [("id=1", "card")]


@pytest.mark.parametrize("kind", workbooks.KINDS)
def test_a_row_of_errors_alone_is_a_row(drill, tmp_path, kind):
    book = workbooks.KINDS[kind](tmp_path / f"book.{kind}", [["id", "v"], [1, "#DIV/0!"], ["#REF!", "#REF!"]])
    assert drill("id,v\n1,\n", book) == {("id=1", "v"): "differs", ("id=#REF!", ""): "not in the baseline"}


def sharing(text, count):
    """A workbook whose cells all refer to one shared text, as Excel writes them."""
    workbooks.xlsx("inline.xlsx", [["id", "v"], *([number, -1] for number in range(count))])
    with zipfile.ZipFile("inline.xlsx") as source, zipfile.ZipFile("shared.xlsx", "w") as copy:
        for part in source.namelist():
            copy.writestr(part, source.read(part).replace(b't="n"><v>-1<', b't="s"><v>1<'))
        strings = "".join(f"<si><t>{each}</t></si>" for each in ("y" * 2**20, text))
        copy.writestr("xl/sharedStrings.xml", f"<sst>{strings}</sst>")
    return Path("shared.xlsx")


def test_a_workbook_that_repeats_one_long_text_is_refused(drill, tmp_path):
    assert not drill(column(*["short"] * 300), sharing("short", 300))
    old = workbooks.xls(tmp_path / "long.xls", [["id", "v"], *([n, "x" * 32_000] for n in range(9000))])
    for book in (sharing("x" * 2**20, 300), old):
        with pytest.raises(tieout.InputError, match="more than 256 MiB of text"):
            drill("id,v\n", book)


@pytest.mark.parametrize(
    ("rows", "columns", "text", "message"),
    [
        (10**6, 10**4, "x", "cells|text"),
        (10**4, 10, "x" * 10**4, "MiB of text"),
        (1, 1, '<text:s text:c="4000000000"/>', "MiB of text"),
    ],
    ids=["cells", "text", "spaces"],
)
def test_an_ods_file_of_repeats_is_refused(drill, tmp_path, rows, columns, text, message):
    cell = f'<table:table-cell office:value-type="string" table:number-columns-repeated="{columns}">'
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}<text:p>{text}</text:p>'
    book = workbooks.ods_of(tmp_path / "book.ods", f"{row}</table:table-cell></table:table-row>")
    with pytest.raises(tieout.InputError, match=message):
        drill("id,v\n", book)


def test_the_empty_rest_of_an_ods_sheet_costs_nothing(drill, tmp_path):
    def row(text, repeats=1):
        cell = (
            text
            and f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
        )
        rest = '<table:table-cell table:number-columns-repeated="16383"/>'
        return f'<table:table-row table:number-rows-repeated="{repeats}">{cell}{rest}</table:table-row>'

    assert not drill("id\na\n", workbooks.ods_of(tmp_path / "a.ods", row("id") + row("a") + row("", 1048574)))


@pytest.mark.parametrize(
    ("name", "encoding"), [("Dvořák", "windows-1250"), ("Иванов", "koi8-r"), ("山田、太郎", "shift_jis")]
)
def test_the_encoding_option_serves_the_file_that_needs_it(drill, name, encoding):
    text = f"id,v\n1,{name}\n"
    assert not drill(text, text.encode(encoding), encoding=encoding)
    export = f'export = {{ path = "export.csv", encoding = "{encoding}" }}'
    Path("plan.toml").write_text(f'[tables.t]\nkey = "id"\nbaseline = "baseline.csv"\n{export}')
    assert tieout.drill(plan="plan.toml").status == "pass"


def test_ids_that_start_like_a_currency_stay_text(drill):
    ids = "id,v\nPHP7,RM100\nCOP7,RM200\n"
    assert not drill(ids, ids)
    assert len(drill(ids, ids.replace("RM", ""))) == 2
    assert not drill("id,v\n1,RM100\n2,RM2.50\n", "id,v\n1,100\n2,2.5\n")
    assert not drill("id,v\n1,100\n", "id,v\n1,RM100\n")
    many = "id,v\n" + "".join(f"{n},RM{n}\n" for n in range(100))
    assert not drill(f'{many}100,"RM1,200.50"\n', f"{many}100,1200.5\n".replace("RM", ""))


def test_a_difference_in_text_of_an_assumed_encoding_names_the_option(drill, cli):
    [reason] = drill("id,v\n1,Dvořák\n", "id,v\n1,Dvořák\n".encode("cp1250")).values()
    assert "option encoding" in reason
    assert "--encoding" in cli("drill", "baseline.csv", "export.csv", "--key", "id", "--out", "r.json").stderr
    with pytest.raises(tieout.InputError, match="--encoding"):
        drill("id,v\n", "id,v\n1,山田、太郎\n".encode("shift_jis"))
    with pytest.raises(tieout.InputError, match="'latin-99' is not an encoding"):
        drill("id,v\n", "id,v\n", encoding="latin-99")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late_in_a_long_file(drill, encoding):
    text = "id,v\n" + "".join(f"{n},{'a' * 1000}\n" for n in range(1100)) + "1100,Müller\n"
    assert not drill(text.encode("utf-16"), text.encode(encoding))


#: What the first release wrote for `ACCOUNTS` against `PLAIN`, whose amounts it took for text.
ACCOUNTS, PLAIN = "id,v,at\n1,R$ 5,13:30\n", "id,v,at\n1,5,13:30\n"
FIRST_RECEIPT = Path(__file__).with_name("receipt_of_rules_1.json")


def test_a_receipt_of_earlier_rules_compares_and_is_not_called_altered(drill, cli):
    drill(ACCOUNTS, PLAIN)
    inputs = ["baseline.csv", "export.csv", "--key", "id"]
    [change] = tieout.compare(FIRST_RECEIPT, tieout.drill(*inputs[:2], key="id")).dimensions
    assert change.count_deltas["invalid_count"] == -1
    said = cli("receipt", "verify", FIRST_RECEIPT, *inputs)
    assert said.exit_code == 3 and "made under earlier rules" in said.stdout
    assert (
        json.loads(cli("receipt", "verify", FIRST_RECEIPT, *inputs, "--json").stdout)["made_under_rules"] == 1
    )
    drill(ACCOUNTS, ACCOUNTS)
    assert cli("receipt", "verify", FIRST_RECEIPT, *inputs).exit_code == 1
