"""The manual's examples of TOML are accepted as the files that they stand for."""

import json
import re
from pathlib import Path

import pytest

import tieout
from tieout.drills.tables import plan
from tieout.workspace.config import Config

DOCS = Path(__file__).parents[1] / "docs"
CLERKS_ONLY = 'package payments\n\nallow if input.role == "clerk"\n'


def blocks(page, language="toml"):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)


def test_the_sample_rules_make_one_policy_that_passes_the_sample_cases(tmp_path, cli, opa):
    budget, options, top, schemas, _, hazard, records, graph, *history, cases = blocks("policies.md")
    others = blocks("gate.md") + blocks("rego.md")
    tables = [top, budget, options, schemas, hazard, graph, records, *history, *others]
    write(tmp_path, {"policy.toml": "\n".join(tables), "tests.toml": cases})
    write(tmp_path, {f"{number}.rego": text for number, text in enumerate(blocks("policies.md", "rego"))})
    write(tmp_path, dict.fromkeys(["bookings.json", "cancel.json", "entity.json"], "{}"))
    write(tmp_path, {"graph.json": blocks("policies.md", "json")[0]})

    done = cli("policy", "test", tmp_path, "--json")
    fired = [
        [each["rule"] for each in case["decision"]["findings"]] for case in json.loads(done.stdout)["cases"]
    ]
    assert (done.exit_code, fired[:2]) == (0, [["look-first"], ["look-first"]])
    assert "Part of this booking has flown." in done.stdout

    gate = tieout.Gate.load(tmp_path)
    texts = ("Time to double down", "Double down, and stop at 40")
    assert [gate.check({"tool": "get_order", "text": text}).verdict for text in texts] == ["deny", "allow"]


def test_an_existing_opa_policy_is_given_the_input_that_it_expects(tmp_path, opa):
    [settings] = [block for block in blocks("policies.md") if block.startswith("[rego]")]
    write(tmp_path, {"policy.toml": settings, "payments.rego": CLERKS_ONLY})
    gate = tieout.Gate.load(tmp_path)
    actions = [
        {"tool": "pay", "args": {"amount": 1}, "context": {"role": role}} for role in ("clerk", "guest")
    ]
    assert [gate.check(action).verdict for action in actions] == ["allow", "deny"]


def test_the_sample_profiles_load():
    sources = [f'name = "sample"\n{block}' for block in blocks("sources.md") if block.startswith("[source]")]
    texts = [*blocks("scoring.md"), blocks("reconcile.md")[0], *sources]
    assert [tieout.Profile.parse(text).name for text in texts] == ["portfolio", "account", *["sample"] * 4]


@pytest.mark.parametrize(
    ("page", "number", "setting"),
    [
        ("reference.md", 0, "policies"),
        ("sources.md", 0, "connections"),
        ("worker.md", 0, "agents"),
        ("reconcile.md", 1, "repeat_offenders"),
        ("reconcile.md", 2, "notify"),
    ],
)
def test_the_sample_workspace_settings_load(tmp_path, page, number, setting):
    write(tmp_path, {"tieout.toml": blocks(page)[number]})
    assert getattr(Config.load(tmp_path).settings, setting)


def test_the_sample_plan_loads(tmp_path):
    write(tmp_path, {"plan.toml": blocks("drills.md")[0], "customer.toml": 'name = "customer"'})
    assert [table.name for table in plan.load(tmp_path / "plan.toml").tables] == ["customers", "order_lines"]


def test_the_values_that_are_shown_as_matching_do_match():
    page = (DOCS / "scoring.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)` \|.*\| `(.+)` and `(.+)` \|$", page, re.MULTILINE)
    assert len(rows) == 7
    for rule, claim, record in rows:
        result = tieout.score({"field": json.loads(claim)}, {"field": json.loads(record)})
        assert result.score == 0, rule
