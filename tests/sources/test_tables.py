"""A CSV source as people save it, from the claim to evidence that verifies."""

import csv
import datetime as dt
import io
import random
from decimal import Decimal
from pathlib import Path

import pytest

import tieout
from support import workbooks
from tieout.scoring import doubts
from tieout.scoring.result import UncheckedError

ACCUSED = "SUSPENSION_PENDING_APPROVAL"


@pytest.fixture
def source(tmp_path, monkeypatch):
    """Makes a file the source. Gives a function that reconciles a state, whose evidence is then verified."""
    monkeypatch.chdir(tmp_path)
    opened = []

    def prepare(content, options="", fields=""):
        Path("orders.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        Path("tieout.toml").write_text(f'connections.shop = {{ url = "orders.csv"{options} }}')
        opened.append(workspace := tieout.open(create=not opened))
        if not Path("clerk.key").exists():
            workspace.add_agent("clerk", "clerk.key")
        workspace.put_profile(
            tieout.Profile.parse(f'name = "o"\nsource.connection = "shop"\n[fields]\n{fields}')
        )
        signer = tieout.Signer.load("clerk.key")
        return lambda state, **subject: workspace.reconcile(
            signer.sign({"profile": "o", "subject": subject, "state": state})
        )

    yield prepare
    opened[-1].export_ledger("ledger.jsonl")
    assert tieout.verify("ledger.jsonl", opened[-1].trust()).verified
    for workspace in opened:
        workspace.close()


@pytest.mark.parametrize(
    "content",
    [
        "Order ID,Status,Amount  Paid\nA-7,returned,40.00\n",
        "Order,,Money\norder_id,status,amount_paid\nA-7,returned,40.00\n",
        "Order ID,Status,Money,\n,,Amount paid,Due\nA-7,returned,40.00,0\n",
        "order_id ,status  ,amount_paid\n  A-7\u00a0 ,returned,  40.00\nA-77,open,1.00\n",
        "order_id,status,amount_paid\n,,EUR\nA-7,returned,40.00\nA-9,open,n/a\nA-10,open,1.50\n",
    ],
    ids=["case and spacing", "groups above", "groups beside the key", "padding", "units and a placeholder"],
)
def test_a_header_and_a_key_as_people_write_them(source, content):
    reconcile = source(content, fields="amount_paid = { must_match = true }")
    state = {"order_id": "A-7", "status": "returned", "amount_paid": 40}
    assert reconcile(state, order_id="A-7").score == 0
    assert [field.path for field in reconcile(state | {"amount_paid": 41}, order_id="A-7").wrong] == [
        "amount_paid"
    ]
    assert reconcile(state, order_id="A-8").status == ACCUSED


def test_a_claim_cannot_dodge_a_rule_by_its_case(source):
    verdict = source("id,Total\n1,5\n", fields='total = "critical"')({"TOTAL": 6}, id=1)
    assert verdict.status == "UNVERIFIED" and "spell them alike" in verdict.reason


def test_a_whole_table_is_a_list_of_rows(source):
    reconcile = source("ID,Unit Price\n1,$5.00\n2,$6.00\n", fields='"$" = { key = "id" }')
    assert reconcile([{"id": 2, "unit_price": 6}, {"id": 1, "unit_price": "USD 5"}]).score == 0
    assert reconcile([{"id": 2, "unit_price": 6}, {"id": 1, "unit_price": "EUR 5"}]).status == ACCUSED


def test_a_cell_keeps_its_currency_and_its_tolerance(source):
    reconcile = source("id,total\nRM101,$120.00\n")
    statuses = [
        reconcile({"total": total}, id="RM101").status for total in (120.001, "USD 120", "EUR 120.00")
    ]
    assert statuses == ["CERTIFIED", "CERTIFIED", ACCUSED]
    assert reconcile({"total": "€120"}, id="RM101").wrong[0].record == "$120.00"


def test_a_percentage_is_no_money(source):
    reconcile = source("id,rate\n1,5%\n2,n/a\n3,7.5%\n")
    for rate in (0.05, "5%", "5 per cent", 0.05001):
        assert reconcile({"rate": rate}, id=1).status == "CERTIFIED"
    assert reconcile({"rate": "$0.05"}, id=1).status == ACCUSED


@pytest.mark.parametrize(
    ("cell", "right", "in_doubt", "wrong"),
    [
        ("2026-03-04", "4 mars 2026", "03/04/2026", "05/04/2026"),
        ("2026-03-04", "4.3.2026", "03.04.2026", "5.3.2026"),
        ("2026-03-04 10:00", "March 4, 2026 10:00", "3/4/26 10:00 AM", "3/4/26 11:00 AM"),
        ("1234", "1,234", "1.234", "1.235"),
        ("46085", 46085, "2026-03-04", "2026-03-05"),
        ("5", 5, "5%", "6%"),
        ("5%", 0.05, 5, 6),
        ("RM100", "MYR 100.00", 100, "$100"),
        ("CVE 2024", "cve 2024", 2024, 2025),
        ("TOP 10", "top 10", 10, 11),
        ("CAD 2020", "$2,020.00", 2020, "€2020"),
        ("PHP 8", "php 8", 8, 9),
        ("PHP 8.1", "php 8.1", 8.1, "PHP 8.2"),
        ("12.00 CR", "12.00 cr", -12, "12.00 DR"),
        ("12.00 DR", "12.00 dr", "12 Dr.", "13.00 DR"),
        ("-$12.00", -12, "$12.00 CR", "€12.00 CR"),
        ("120000000", "₹12 crore", "₹12 Cr", "₹12 Dr"),
        ("1955-03-14", "14 Mar 1955", "14-Mar-55", "14-Mar-56"),
        ("14-Mar-55", "14 March 55", "1955-03-14", "1956-03-14"),
        ("2026-03-04T15:00:00Z", "March 4, 2026 10 AM EST", "March 4, 2026 10 AM ET", "2026-03-04 10:00 PT"),
        ("1.859", 1.859, "1,859 €", "$1,859"),
        ("5", "5.000 TND", "5,000 TND", "€5,000"),
        ("$5.00", 5, "5 CR", "5,000"),
    ],
)
def test_a_value_with_two_readings_accuses_nobody_if_one_is_right(source, cell, right, in_doubt, wrong):
    reconcile = source(f"id,v\n1,{cell}\n")
    assert reconcile({"v": right}, id=1).status == "CERTIFIED"
    verdict = reconcile({"v": in_doubt}, id=1)
    assert verdict.status == "UNVERIFIED" and "v may be right" in verdict.reason
    assert reconcile({"v": wrong}, id=1).status == ACCUSED


def test_a_key_and_a_header_count_as_they_are_seen(source):
    reconcile = source("id,E-Mail\nMu\u0308ller,a\nA-1\u200b,b\n")
    assert reconcile({"id": "Müller", "email": "a"}, id="Müller").status == "CERTIFIED"
    assert reconcile({"id": "A-1", "e_mail": "b"}, id="A-1").status == "CERTIFIED"


def test_amounts_keep_their_value_in_a_list_of_rows(source):
    reconcile = source("id;v;rate\n1;1,234 €;5%\n2;2,5 €;7,5%\n")
    rows = [{"id": 1, "v": 1.234, "rate": 0.05}, {"id": 2, "v": 2.5, "rate": "7.5%"}]
    assert reconcile(rows).status == "CERTIFIED"


def test_a_number_that_the_record_keeps_as_text_accuses_nobody(source):
    assert not tieout.score({"v": 1234.5}, {"v": "1,234.50"}).wrong
    reconcile = source("id,v\n1,1.10\n2,1.2.3\n")
    assert reconcile({"v": 1.1}, id=1).status == "UNVERIFIED"
    assert reconcile({"v": "1.1"}, id=1).status == ACCUSED


@pytest.mark.parametrize(
    ("record", "in_doubt", "wrong"),
    [
        ("12,50", 12.5, 1250),
        ("1,234,567", 1234567, 1234568),
        ("1200", "$1,200", "01200"),
        ("120.00", "120", "121"),
        ("99.50", "99.5", "99.05"),
        ("03/04/2026", "3/4/2026", "3/5/2026"),
        ("$5,000.00", "$5.000", "$5"),
    ],
)
def test_a_record_kept_as_text_accuses_nobody_who_spells_its_value_otherwise(record, in_doubt, wrong):
    with pytest.raises(UncheckedError, match="v may be right"):
        doubts.check(tieout.score({"v": in_doubt}, {"v": record}), "UTC")
    doubts.check(result := tieout.score({"v": wrong}, {"v": record}), "UTC")
    assert result.wrong


def test_which_letters_before_a_number_may_be_an_id():
    def match(claim, record):
        return not tieout.score({"v": claim}, {"v": record}).wrong

    assert all(match(100, record) for record in ("$100", "USD100", "GEL 100", "R 100", "100 pounds"))
    assert not any(match(100, record) for record in ("RM100", "R100", "TOP 100"))
    assert not match("PHP-0100", "PHP-100") and not match(-100, "PHP-100")
    assert not match("PHP 8.10", "PHP 8.1") and not match("5 GBp", "£5")
    assert all(match(500, record) for record in ("CAD 500", "PHP 500", "CVE 500.00", "500 zl", "A$500"))
    assert match("12 zl", "12 zł") and match("5 Kc", "CZK 5") and not match("12 zl", "€12")
    assert "amount or an id" in tieout.score({"v": 100}, {"v": "RM100"}).warnings[0]


def test_a_doubt_does_not_excuse_another_wrong_field(source):
    reconcile = source("id,due,paid\n1,2026-03-04,5\n")
    assert reconcile({"due": "03/04/2026", "paid": 6}, id=1).status == ACCUSED


def test_a_record_in_doubt_accuses_nobody(source):
    reconcile = source(
        "id,due,fee\n1,03/04/2026,RM100\n2,n/a,RM200\n", fields='fee = {type = "float", optional = true}'
    )
    assert reconcile({"due": "2026-04-03"}, id=1).status == "UNVERIFIED"
    assert reconcile({"fee": 100}, id=1).status == "CERTIFIED"


def test_an_assumed_encoding_accuses_nobody_and_names_the_option(source):
    content = "id,owner,total\n1,Dvořák,5\n2,Müller,5\nŘ,x,5\n".encode("cp1250")
    reconcile = source(content)
    assert reconcile({"owner": "Müller"}, id=2).status == "CERTIFIED"
    for verdict in (reconcile({"owner": "Dvořák"}, id=1), reconcile({"owner": "x"}, id="Ř")):
        assert verdict.status == "UNVERIFIED" and "option encoding" in verdict.reason
    for state in (
        {"owner": "Smith"},
        {"owner": "Novák-Černý"},
        {"owner": "Иванов"},
        {"owner": "Dvořák", "total": 6},
    ):
        verdict = reconcile(state, id=1)
        assert verdict.status == ACCUSED and "option encoding" in verdict.warnings[0]
    assert source(content, ', encoding = "windows-1250"')({"owner": "Dvořák"}, id=1).status == "CERTIFIED"


def test_the_second_byte_of_a_character_is_not_taken_for_a_letter(source):
    verdict = source("id,owner\n1,山田 Ltd\n".encode("shift_jis"))({"owner": "山田 Ltd"}, id=1)
    assert verdict.status == "UNVERIFIED" and "option encoding" in verdict.reason


@pytest.mark.parametrize(
    "content",
    [
        "id,owner\n1,Müller\n".encode() + "2,Café\n".encode("cp1252"),
        "id,owner\n2,Café\n".encode("cp1252") + (b"3," + b"x" * 9999 + b"\n") * 110 + "1,Müller\n".encode(),
        "id,owner\n1,Müller\n2,Café".encode()[:-1],
        b"\xef\xbb\xbf" + "id,owner\n1,Müller\n".encode("cp1252"),
    ],
    ids=["appended to", "far apart", "cut off", "falsely marked"],
)
def test_a_file_that_is_only_partly_utf_8_accuses_nobody(source, content):
    verdict = source(content)({"owner": "Müller"}, id=1)
    assert verdict.status == "UNVERIFIED" and "option encoding" in verdict.reason


def test_a_misspelt_must_match_field_is_unverified_and_a_wrong_critical_one_is_warned_of(source):
    names = [f"f{number}" for number in range(60)]
    content, state = f"id,total,{','.join(names)}\n1,5{',1' * 60}\n", dict.fromkeys(names, 1) | {"total": 9}
    verdict = source(content, fields="totl = { must_match = true }")(state, id=1)
    assert verdict.status == "UNVERIFIED" and "did you mean 'total'" in verdict.reason
    verdict = source(content, fields='total = "critical"')(state, id=1)
    assert verdict.status == "CERTIFIED" and "critical field is wrong (total)" in verdict.warnings[0]


def with_comma(template, group="."):
    return lambda number: template.format(number).translate(str.maketrans({",": group, ".": ","}))


def in_lakhs(amount):
    whole, cents = f"{abs(amount):.2f}".split(".")
    head = whole[:-3]
    groups = [head[max(0, end - 2) : end] for end in range(len(head), 0, -2)]
    return f"{'-' * (amount < 0)}Rs. {','.join([*reversed(groups), whole[-3:]])}.{cents}"


def accounting(amount):
    return " $ -   " if not amount else f" $ ({-amount:,.2f})" if amount < 0 else f" $ {amount:,.2f} "


#: A region's delimiter and encoding, and how it writes an amount, a share, a day and a time of day.
REGIONS = {
    "plain": (",", "utf-8", str, str, "%Y-%m-%d", "%H:%M:%S"),
    "us": (",", "cp1252", accounting, "{:.1%}".format, "%m/%d/%Y", "%I:%M %p"),
    "uk": (",", "utf-8-sig", "£{:,.2f}".format, "{:.2%}".format, "%A, %d %B %Y", "%H:%M"),
    "de": (";", "cp1252", with_comma("{:,.2f} €"), with_comma("{:.1%}"), "%d.%m.%Y", "%H:%M"),
    "se": ("\t", "utf-16", with_comma("{:,.2f} kr", "\u00a0"), with_comma("{:.4f}"), "%Y/%m/%d", "%H:%M"),
    "br": (";", "utf-8", with_comma("R$ {:,.2f}"), with_comma("{:.1%}"), "%d/%m/%Y", "%H:%M"),
    "in": ("|", "utf-32", in_lakhs, str, "%d-%b-%Y", "%I:%M:%S %p"),
}
COLUMNS = ["order_id", "name", "amount", "share", "due", "opens", "zip"]


def random_table(rng):
    return [
        [
            f"A-{number}",
            rng.choice(["Åse, Bo", 'say "hi"', "Müller; Söhne", "two\nlines", None]),
            Decimal(rng.choice([0, rng.randrange(-(10**10), 10**10), rng.randrange(-999, 999)])).scaleb(-2),
            Decimal(rng.randrange(1000)).scaleb(-3),
            dt.date(2026, rng.randrange(1, 13), rng.randrange(1, 29) if number else 28),
            dt.time(rng.randrange(24), rng.randrange(1, 60)),
            f"{rng.randrange(10**5 if number else 10**3):05}",
        ]
        for number in range(5)
    ]


def as_csv(table, region, rng):
    delimiter, encoding, amount, share, day, clock = REGIONS[region]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerows(rng.choice([[], [["Orders"], []]]))
    writer.writerow(map(rng.choice([str, str.upper, lambda name: name.replace("_", " ").title()]), COLUMNS))
    writer.writerows(
        [key, name, amount(total), share(part), f"{due:{day}}", f"{opens:{clock}}", code]
        for key, name, total, part, due, opens, code in table
    )
    return text.getvalue().encode(encoding)


@pytest.mark.parametrize("region", REGIONS)
@pytest.mark.parametrize("seed", range(2))
def test_one_table_gives_the_same_values_in_every_form(source, region, seed):
    rng = random.Random(f"{region} {seed}")
    table = random_table(rng)
    reconcile = source(
        as_csv(table, region, rng), fields="amount = { absolute = 0 }\nshare = { absolute = 0 }"
    )
    for row in table:
        assert reconcile(dict(zip(COLUMNS, row, strict=True)), order_id=row[0]).wrong == []

    Path("plain.csv").write_bytes(as_csv(table, "plain", rng))
    kind = rng.choice(list(workbooks.KINDS))
    cells = [
        [*row[:2], float(row[2]), (float(row[3]), "0.0%"), *row[4:6], (int(row[6]), "00000")] for row in table
    ]
    book = workbooks.KINDS[kind](Path(f"book.{kind}"), [COLUMNS, *cells])
    for sides in (("plain.csv", "orders.csv"), ("orders.csv", book), (book, "orders.csv")):
        assert tieout.drill(*sides, key="order_id").status == "pass", sides

    table[0][2] += Decimal("0.01")
    table[1][3] += Decimal("0.001")
    table[2][4] += dt.timedelta(days=1)
    table[3][5] = table[3][5].replace(minute=0)
    Path("plain.csv").write_bytes(as_csv(table, "plain", rng))
    assert tieout.drill("orders.csv", "plain.csv", key="order_id").dimensions["rows"].invalid_count == 4
    wrong = [reconcile(dict(zip(COLUMNS, row, strict=True)), order_id=row[0]).wrong for row in table]
    assert [[field.path for field in fields] for fields in wrong] == [
        ["amount"],
        ["share"],
        ["due"],
        ["opens"],
        [],
    ]
