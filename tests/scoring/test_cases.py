"""Each case is a claim, a record and perhaps a profile, with the right result or a refusal."""

import json
from pathlib import Path

import pytest

CASES = [
    json.loads(line) for line in (Path(__file__).parents[1] / "cases/score.jsonl").read_bytes().splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(cli, case):
    options = ["--agent", case["agent"]] if "agent" in case else []
    for name in case.keys() & {"claim", "record", "profile"}:
        Path(name).write_text(case[name], encoding="utf-8")
    done = cli(
        "score", "claim", "record", "--json", *options, *(["--profile", "profile"] * ("profile" in case))
    )
    if "refused" in case:
        assert (done.exit_code, done.stdout) == (2, "")
        return
    result = json.loads(done.stdout)
    assert result["score"] == pytest.approx(case["score"], abs=1e-9)
    assert result["classification"] == case["classification"]
    assert sum(not field["match"] for field in result["fields"]) == case["mismatches"]
    assert done.exit_code == (case["classification"] == "CATASTROPHIC")
