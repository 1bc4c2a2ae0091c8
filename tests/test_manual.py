"""The examples in the README and the manual run, and print what the pages say."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import tieout
from tieout.cli.main import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture
def shell(tmp_path, opa):
    """Runs a line of shell beside a copy of the examples, and gives what it printed."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(line, stdin=None):
        done = subprocess.run(
            line, shell=True, input=stdin, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert (done.returncode != 2, done.stderr) == (True, ""), line
        return done.stdout

    return run


@pytest.mark.parametrize(
    "page", ["README.md", "docs/scoring.md", "docs/gate.md", "docs/scan.md", "docs/replies.md"]
)
def test_python_prints_what_its_comment_says(shell, page):
    for code in blocks(page, "python") * 2:  # Whoever tries an example runs it again.
        assert shell("python -", code).startswith(re.search(r"print\(.*  # (.*)", code)[1])


def test_the_readme_shows_the_real_output_of_its_scan(shell):
    assert blocks("README.md", "text")[0] in shell(blocks("README.md", "sh")[1])


def test_the_commands_on_the_examples_run(shell, tmp_path):
    pages = ("README.md", "docs/scan.md", "docs/replay.md", "docs/gate.md", "docs/drills.md")
    scripts = [
        block
        for page in pages
        for block in blocks(page, "sh")
        if "examples/" in block and "DATA" not in block
    ]
    assert len(scripts) >= 5
    for script in scripts:
        shell(script)
        shutil.rmtree(tmp_path / "my-policy", ignore_errors=True)  # Two pages draft a policy of this name.


@pytest.mark.parametrize("path", ["docs/walkthrough.md", "docs/walkthrough-claims.md"])
def test_the_walk_through(shell, tmp_path, path):
    page = (ROOT / path).read_text("utf-8")
    for name, content in re.findall(r"(?:^`(\S+)`:\n\n)?```\w+\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if name:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(content)
            continue
        for step in re.split(r"^\$ ", content, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            assert set(shown) <= set(shell(command).splitlines()), command


def test_the_sample_limits_pass_their_cases(tmp_path, cli):
    limits, order, cases = blocks("docs/limits.md", "toml")
    (tmp_path / "policy.toml").write_text(limits + order)
    (tmp_path / "tests.toml").write_text(cases)
    assert cli("policy", "test", tmp_path).exit_code == 0


def test_the_sample_format_reads_a_call():
    [code], names = blocks("docs/logs.md", "python"), {}
    exec(code, names)
    [call] = names["FORMAT"].parts["action"]({"ref": "1", "verb": "refund", "with": {"amount": 900}})
    assert (call.name, call.args) == ("refund", {"amount": 900})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_toml_parses(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
    assert all(map(tomllib.loads, blocks(page, "toml")))


def test_the_manual_names_every_flag_and_every_method_of_a_workspace():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    surface = (ROOT / "tests/promises/surface.txt").read_text("utf-8")
    flags = re.findall(r"^tieout .*(--[\w-]+)$", surface, re.MULTILINE)
    methods = re.findall(r"^tieout\.Workspace\.(\w+)\(\)$", surface, re.MULTILINE)
    assert flags and methods
    assert {flag for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)} == set()
    assert {method for method in methods if not re.search(rf"`{method}[(`]", manual)} == set()


def test_the_reference_names_every_command_and_public_name():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in [*COMMANDS, *tieout.__all__] if not re.search(rf"`{name}\b", reference)] == []
