"""The compiled policy and the host's builtins give the answers of `opa eval`."""

import itertools
import random
import re
from decimal import Decimal
from pathlib import Path

import pytest

from support.engines import Engines
from tieout.gate.rego.builtins import SUPPORTED
from tieout.gate.rego.corrections import PREFIX

_PARTS = re.split(r"(?m)^== (\w+)\n", Path(__file__).with_name("small_policies.txt").read_text("utf-8"))
POLICIES = dict(zip(_PARTS[1::2], _PARTS[2::2], strict=True))
INPUTS = [
    {
        "user": {"name": "ann", "role": "admin", "groups": ["ops", "risk"], "blocked": None},
        "amount": 1250.75,
        "items": [{"sku": "a", "price": 2.5, "quantity": 3}, {"sku": "b", "price": 99.49, "quantity": 1}],
        "text": " Please DROP\n table 12, 345 and 6 for ann@example. ",
        "path": "/etc/notes.txt",
        "address": "::ffff:10.0.0.1",
        "network": "10.0.0.0/8",
        "now": "2024-01-31T23:30:00.5-05:00",
        "day": "2024-02-01",
        "version": "1.9.3-rc.1",
        "size": "1.5MB",
        "serial": 2**53 + 1,
    },
    {
        "user": {"name": "zoë", "role": "trader", "groups": [], "blocked": True},
        "amount": "+5000",
        "items": [],
        "text": 'Größe "é😀" & <b>\t',
        "path": "/var/(a)/../[b*",
        "address": "192.168.0.1",
        "network": "10.0.0.0/33",
        "now": "2024-03-10T07:00:00Z",
        "day": "1999-12-31",
        "version": "7",
        "size": "12 kB",
        "serial": -1,
    },
    {"user": {"name": 7}, "amount": None, "items": {}, "text": "", "now": "2024-02-30T00:00:00Z"},
]

D = Decimal
TEXTS = [
    "",
    "a",
    "abc",
    "a,b,,c",
    "Äß é😀",
    "a\nb",
    "a=1&b=2&a=%20",
    "%zz",
    "a;b",
    "6162",
    "x+y z/~",
    1,
    None,
]
WHOLE = [0, 1, -1, 3, 14, D("1.0"), D("2.5"), "1"]
PATTERNS = ["", "a*", "[a-c]+", "(a)(?P<n>b)?", r"\b", "$", ",", "(", "é|😀", 1]
NS = [0, -1, 1709208000123456789, 1711846800000000000, 10**20, D("2.5"), "1"]
MOMENTS = [
    *NS,
    *([ns, zone] for ns in NS[1:4] for zone in ("Europe/Paris", "Asia/Kolkata", "", "Nowhere")),
    [],
]
LAYOUTS = ["2006-01-02", "RFC3339", "RFC1123Z", "02 Jan 06 15:04", "1/2/2006 3:04PM", "Monday _2 .000 -07:00"]
DATES = [
    "2024-02-29",
    "2023-02-29",
    "2024-02-29T12:00:00.25+01:00",
    "2024-02-29T24:00:00Z",
    "2/9/2024 1:05PM",
]
DATES += [
    "Thu, 29 Feb 2024 12:00:00 -0500",
    "29 Feb 69 23:59",
    "2024-02-29t12:00:00z",
    "9999-01-01T00:00:00Z",
    1,
]
VERSIONS = ["1.2.3", "1.10.0", "1.2.3-rc.1", "1.2.3-rc.10", "1.2.3-a+b", "v1.0.0", "1.0", "01.2.3", "", 1]
NETWORKS = ["10.0.0.0/8", "10.1.2.3/16", "10.0.0.1", "::ffff:10.0.0.1", "::ffff:a00:1", "::ffff:10.0.0.0/104"]
NETWORKS += ["0.0.0.0/0", "fc00::/7", "FD00::1", "010.0.0.1", "10.0.0.0/33", "10.0.0.0/255.0.0.0", "", 1]
COLLECTIONS = [
    [],
    [1, 2, 3],
    [2, 3],
    [1, 3],
    {},
    {"a": 1},
    {"a": {"b": 1}},
    {"a": {"b": 1, "c": 2}, "d": 1},
    1,
]
ENDS = ["a", "c", "", ["a", "x"], ["abc"], [], [1], 1]
BASE64 = ["", "YWJj", "YWI=", "YWI", "YQ==", "YQ=", "Y", "YW\nJj", "YW Jj", "Pz8-", "Pz8+", "1.0.0", 1]
JSON = ['{"a": [1.50, null]}', "[1] x", "007", "1.2.3", '"é\\n"', "", "5m", " true ", "{'a': 1}", 1]
OPERANDS = [
    7,
    -42,
    10**20,
    D("6000.50"),
    D("1e21"),
    D("0.00001"),
    "é a",
    True,
    None,
    [1, "a"],
    {"b": 1, "a": 2},
]
FORMATS = ["%v", "%d", "%s", "%5v|", "%-8v|", "%08.2f", "%+d", "%e", "%g", "%.1s", "100%", "%v %v", "none", 1]
GLOBS = ["*", "**", "a*b", "a**b", "a?b", "*.{a,b*}", "[a-c]*", "[!a]*", "f(*)", "a|b", "^a$", r"a\*b"]
GLOBBED = ["ab", "a.b", "a\nb", "a/\nb", "a*b", "x.bc", "x.b\n", "f(1)", "f1", "a|b", "a", "^a$", "\n"]

#: For each builtin of the host, the values that each of its arguments takes.
GRIDS = {
    **{f"crypto.{name}": [TEXTS] for name in ("md5", "sha1", "sha256")},
    **{f"crypto.hmac.{name}": [TEXTS, TEXTS] for name in ("md5", "sha1", "sha256", "sha512", "equal")},
    **{name: [TEXTS] for name in ("base64url.encode_no_pad", "hex.encode", "hex.decode", "trace")},
    **{f"urlquery.{name}": [TEXTS] for name in ("encode", "decode", "decode_object")},
    "urlquery.encode_object": [[{}, {"b": "é &", "a": ["2", "1"]}, {"a": 1}, {"a": []}, "a"]],
    **{name: [BASE64] for name in ("base64.decode", "base64.is_valid", "base64url.decode")},
    **{name: [JSON] for name in ("json.unmarshal", "json.is_valid")},
    "to_number": [
        ["5", "-5.50", "+5", ".5", "5.", "007", "1e3", "1_000", "1,000", " 1", "NaN", "1e999", "", True]
    ],
    "glob.match": [GLOBS, [[], ["/"], None], GLOBBED],
    "glob.quote_meta": [GLOBS],
    "indexof_n": [TEXTS, TEXTS],
    "replace": [TEXTS, TEXTS, ["", "-", 1]],
    "strings.replace_n": [[{}, {"a": "b", "ab": "c"}, {"": "-", "b": ""}, {"a": 1}, []], TEXTS],
    "strings.count": [TEXTS, TEXTS],
    "strings.any_prefix_match": [ENDS, ENDS],
    "strings.any_suffix_match": [ENDS, ENDS],
    "net.cidr_is_valid": [NETWORKS],
    "net.cidr_contains": [NETWORKS, NETWORKS],
    "net.cidr_intersects": [NETWORKS, NETWORKS],
    "numbers.range_step": [WHOLE, WHOLE, WHOLE],
    "object.subset": [COLLECTIONS, COLLECTIONS],
    "regex.find_n": [PATTERNS, TEXTS, WHOLE],
    "regex.split": [PATTERNS, TEXTS],
    "regex.replace": [TEXTS, PATTERNS, ["", "-", "$1x", "${1}x", "$n$$", "$9"]],
    "semver.compare": [VERSIONS, VERSIONS],
    "semver.is_valid": [VERSIONS],
    "sprintf": [FORMATS, [[], *([operand] for operand in OPERANDS), "a"]],
    **{f"time.{name}": [MOMENTS] for name in ("date", "clock", "weekday")},
    "time.add_date": [NS, WHOLE, WHOLE, WHOLE],
    "time.diff": [MOMENTS, MOMENTS],
    "time.format": [MOMENTS + [[ns, "Europe/Paris", layout] for ns in NS[1:4] for layout in LAYOUTS]],
    "time.parse_ns": [LAYOUTS, DATES],
    "time.parse_rfc3339_ns": [DATES],
    "time.parse_duration_ns": [["1h30m", "-1.5s", "2d", "1w", "0", "5", "1µs", "", "1 h", "9999999h", 1]],
    "units.parse_bytes": [["10KiB", "1.5M", "5mb", "1e3", "12", "1 kB", "kB", "1xb", "", 1]],
}


@pytest.fixture(scope="module")
def policies(opa, tmp_path_factory):
    modules = {f"{name}.rego": f"package small.{name}\n{text}" for name, text in POLICIES.items()}
    engines = Engines(opa, tmp_path_factory.mktemp("policies"), modules)
    return engines.program, [engines.answers(given) for given in INPUTS]


#: JSON has no sets, and each engine writes a set's members in its own order.
SETS = {"deny", "held", "both", "either", "only", "all_of", "shared", "keys", "strings_at", "owners"}


def comparable(document):
    return {
        rule: sorted(value, key=repr) if rule in SETS and isinstance(value, list) else value
        for rule, value in document.items()
    }


@pytest.mark.parametrize("name", POLICIES)
def test_a_small_policy_answers_as_opa_does(policies, name):
    _, answers = policies
    assert any(theirs[name] for theirs, _ in answers), "no input reaches this policy"
    for theirs, ours in answers:
        assert comparable(ours.get(name, {})) == comparable(theirs[name])


def test_the_policies_and_grids_cover_every_builtin_of_the_host(policies):
    program, _ = policies
    assert len(POLICIES) >= 60
    assert set(program.host_builtins) == SUPPORTED.keys()
    assert GRIDS.keys() == {name.removeprefix(PREFIX) for name in SUPPORTED}


@pytest.fixture(scope="module")
def grids(opa, tmp_path_factory):
    rules, given = ["package small"], {}
    for name, pools in GRIDS.items():
        cases = list(itertools.product(*pools))
        given[name] = dict(enumerate(random.Random(name).sample(cases, min(len(cases), 500))))
        result = f"{name}({', '.join(f'a[{place}]' for place in range(len(pools)))})"
        result += " * 2" if name == "to_number" else ""  # `opa eval` cannot print the number "+5".
        rules.append(f'out["{name}"][i] := {result} if some i, a in input["{name}"]')
    engines = Engines(opa, tmp_path_factory.mktemp("grids"), {"grids.rego": "\n".join(rules)})
    theirs, ours = engines.answers(given)
    return given, theirs["out"], ours["out"]


@pytest.mark.parametrize("name", GRIDS)
def test_a_builtin_answers_as_opa_does_for_good_and_bad_arguments(grids, name):
    given, theirs, ours = (part[name] for part in grids)
    answers = [
        (case, theirs.get(str(i), "undefined"), ours.get(str(i), "undefined")) for i, case in given.items()
    ]
    assert [each for each in answers if each[1] != each[2]] == []


#: The table in docs/rego.md: an expression, the answer of `opa eval`, and ours.
DIFFERENCES = [
    ("1000000.0 <= 10000.0", True, False),
    ("0.1 * 0.1 == 0.01", False, True),
    ("1 / 3", D("0.33333333333333333334"), D("0.333333333333333333")),
    ('concat(",", {"a", "b"})', "a,b", "b,a"),
    ('json.marshal({"a": 1, "b": 2})', '{"a":1,"b":2}', '{"b":2,"a":1}'),
    ("bits.and(1.0, 1)", 1, "undefined"),
    ("object.union_n([])", {}, "undefined"),
    ('glob.match("a?b", [], "aéb")', False, True),
]


def test_the_known_differences_are_as_documented(opa, tmp_path):
    rules = [f"r{number} := {expression}" for number, (expression, _, _) in enumerate(DIFFERENCES)]
    sides = Engines(opa, tmp_path, {"small.rego": "\n".join(["package small", *rules])}).answers({})
    manual = (Path(__file__).parents[2] / "docs/rego.md").read_text("utf-8")
    for number, (expression, *expected) in enumerate(DIFFERENCES):
        assert [side.get(f"r{number}", "undefined") for side in sides] == expected, expression
        assert f"`{expression}`" in manual
