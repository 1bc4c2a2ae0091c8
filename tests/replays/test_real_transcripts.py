"""The example policies on tau-bench's and tau2-bench's transcripts, held to model-made labels."""

import json
from pathlib import Path

import pytest

import tieout

EXAMPLES = Path(__file__).parents[2] / "examples"
RULES = {
    *("wrong_quote", "cancel_flown", "cancel_ineligible", "route_changed", "payment_mix", "bags_removed"),
    *("before_auth", "order_status"),
}
#: Wrong quotes that the labels lack, as conversation and message. Each was read (model-labelled).
ALSO_REAL = {
    "airline/gpt-4o.json": [(14, 24), (22, 20), (64, 22), (72, 34), (117, 24), (123, 32), (164, 22)],
    "airline/toolorchestra.json": [(1, 30), (3, 36)],
    "retail/toolorchestra.json": [],
}


@pytest.mark.parametrize("file", ALSO_REAL)
def test_the_findings_are_the_known_errors(shared, opa, file):
    data, domain = shared / "data/tau", file.partition("/")[0]
    labels = map(json.loads, (data / "labels.jsonl").read_text().splitlines())
    errors = {
        (label["transcript"], label["message"], label["kind"])
        for label in labels
        if label["file"] == file and label["kind"] in RULES and label["error"]
    }
    result = tieout.replay(EXAMPLES / domain / "policy", data / file, facts=data / domain)
    found = {(finding.transcript, finding.message, finding.rule) for finding in result.findings}
    assert found == errors | {(*place, "wrong_quote") for place in ALSO_REAL[file]}
