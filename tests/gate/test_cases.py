"""Each case is an action for one whole policy, with the right verdict and rules or a refusal."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "cases"
CASES = [json.loads(line) for line in (FOLDER / "gate.jsonl").read_bytes().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(cli, opa, case):
    done = cli("gate", FOLDER / "trading", "-", "--json", stdin=case["action"])
    if "refused" in case:
        assert (done.exit_code, done.stdout) == (2, "")
        return
    decision = json.loads(done.stdout)
    assert decision["verdict"] == case["verdict"]
    assert sorted({finding["rule"] for finding in decision["findings"]}) == case["rules"]
    assert done.exit_code == {"allow": 0, "deny": 1, "review": 3}[case["verdict"]]
