"""Cases with their right results. Those for ExitDrill's formats are the output of ExitDrill itself
(Chelsea Kelly-Reif, Apache-2.0).
"""

import json
from pathlib import Path

import pytest

import tieout


def cases(name):
    lines = (Path(__file__).parents[1] / f"cases/{name}.jsonl").read_bytes().splitlines()
    return pytest.mark.parametrize("case", list(map(json.loads, lines)), ids=lambda case: case["name"])


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())
    return name


def payload_after(done, case):
    """None for a case that must be refused."""
    if "refused" not in case:
        return json.loads(Path("receipt.json").read_bytes())
    assert (done.exit_code, done.stdout, Path("receipt.json").exists()) == (2, "", False)
    return None


@cases("tables")
def test_tables(cli, case):
    sides = [write(f"{side}.{case['format']}", case[side]) for side in ("baseline", "export")]
    options = [f"--key={key}" for key in case["key"]]
    options += ["--profile", write("profile.toml", case["profile"])] if "profile" in case else []
    if receipt := payload_after(cli("drill", *sides, *options, "--out", "receipt.json"), case):
        [rows] = receipt["payload"]["dimensions"]
        assert rows == rows | case["counts"] | {"status": case["status"]}


@cases("drills")
def test_exitdrill_files(cli, case):
    Path("files").mkdir()
    for name, text in case["files"].items():
        write(f"files/{name}", text)
    sides = [write(f"{side}.json", case[side]) for side in ("baseline", "export")]
    done = cli("drill", *sides, "--attachment-root", "files", "--out", "receipt.json")
    if receipt := payload_after(done, case):
        assert (receipt["payload"], receipt["payload_sha256"]) == (case["payload"], case["payload_sha256"])


@cases("comparisons")
def test_comparisons(cli, case):
    sides = [write(f"{side}.json", json.dumps(case[side])) for side in ("reference", "candidate")]
    done = cli("compare", *sides, "--json")
    if "refused" in case:
        assert (done.exit_code, done.stdout) == (2, "")
    else:
        assert json.loads(done.stdout) == case["comparison"]
        assert done.exit_code == (0 if case["comparison"]["comparability"] == "comparable" else 3)


@pytest.mark.parametrize("name", ["directus", "synthetic-crm", "synthetic-crm-lossy"])
def test_exitdrills_own_examples(shared, name):
    folder = shared / "cases/exitdrill/examples" / name
    baseline = folder.with_name(name.removesuffix("-lossy")) / "baseline.json"
    receipt = tieout.drill(baseline, folder / "export.json", attachment_root=folder / "export-files")
    assert receipt.payload == tieout.Receipt.load(folder / "receipt.json").payload
