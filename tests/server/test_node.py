"""An agent that is not written in Python: the example for Node, and the requests in docs/server.md."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tieout
from support.served import Served

ROOT = Path(__file__).parents[2]
EXAMPLE, PAGE = ROOT / "examples/node", (ROOT / "docs/server.md").read_text("utf-8")
EXCHANGE = r"```http\n(GET|POST) (\S+)\n\n(.*?)^(\d{3}) [\w ]+\n\n(.*?)```"


@pytest.fixture
def node(missing_program, tmp_path):
    program = shutil.which("node") or missing_program("Node is not installed")
    return lambda *arguments: subprocess.check_output([program, *arguments], cwd=tmp_path, encoding="utf-8")


@pytest.fixture
def served(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run([EXAMPLE / "set_up.sh"], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
    with tieout.open(tmp_path) as workspace, Served(workspace) as server:
        yield server


def fits(shown, real):
    """Whether they are the same JSON, where … stands for any text."""

    def spelt(data):
        return json.dumps(data, sort_keys=True, ensure_ascii=False)

    return re.fullmatch(re.escape(spelt(json.loads(shown))).replace("…", '[^"]+'), spelt(real))


def test_node_gates_its_calls_and_signs_claims_that_an_auditor_accepts(served, node, tmp_path):
    assert f"```text\n{node(EXAMPLE / 'agent.mjs', served.url)}```" in PAGE
    assert f"```js\n{(EXAMPLE / 'sign.mjs').read_text()}```" in PAGE
    served.workspace.export_ledger(tmp_path / "ledger.jsonl")
    verification = tieout.verify(tmp_path / "ledger.jsonl", served.workspace.trust())
    assert (verification.verified, verification.entries["verdict"], verification.entries["gate"]) == (
        True,
        2,
        2,
    )


def test_each_request_in_the_manual_gets_the_reply_that_it_shows(served, node, tmp_path):
    claim = {"profile": "order", "subject": {"order": "A-7"}, "state": {"status": "returned", "refunded": 45}}
    script = f"""
        import {{ signClaim }} from "{(EXAMPLE / "sign.mjs").as_uri()}";
        import {{ readFileSync }} from "node:fs";
        console.log(JSON.stringify(signClaim(JSON.parse(readFileSync("clerk.key")), {json.dumps(claim)})));
    """
    client, token = served.http(), (tmp_path / "clerk.token").read_text().strip()
    exchanges = re.findall(EXCHANGE, PAGE, re.DOTALL | re.MULTILINE)
    assert len(exchanges) == PAGE.count("```http") > 0
    for method, path, shown_body, status, reply in exchanges:
        body = shown_body
        if path == "/v1/reconcile":
            body = node("--input-type=module", "--eval", script)
            assert fits(shown_body, json.loads(body))
        response = client.request(method, path, content=body, headers={"authorization": f"Bearer {token}"})
        assert response.status_code == int(status) and fits(reply, response.json()), response.text
