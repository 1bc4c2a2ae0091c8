"""Finding and running the `opa` program, which only compiling needs."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from tieout.environment import programs
from tieout.errors import InputError, UnavailableError
from tieout.gate.rego.errors import RegoError

VERSION = "1.17.0"
HOW_TO_GET = "run `tieout install-opa`, put opa on the PATH, or set TIEOUT_OPA"
_PATIENCE = 120


def find() -> str | None:
    """The path of `opa`: from TIEOUT_OPA, the PATH or `install-opa`, in that order. None if there is none."""
    if chosen := os.environ.get("TIEOUT_OPA"):
        if not (found := shutil.which(chosen)):
            raise InputError(f"TIEOUT_OPA is {chosen!r}, which is not a program; unset it, or {HOW_TO_GET}")
    elif not (found := shutil.which("opa")) and (folder := programs.installed("opa", VERSION)):
        found = shutil.which("opa", path=folder)
    return found and str(Path(found).absolute())


def run(folder: Path, *arguments: str) -> bytes:
    """What `opa` prints when run in a folder."""
    program = find()
    if program is None:
        raise InputError(f"compiling Rego needs OPA, which was not found: {HOW_TO_GET}")
    try:
        done = subprocess.run(
            [program, *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UnavailableError(f"{program} could not be run: {error}") from error
    if done.returncode:
        report = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise RegoError(_problems(report) or [(f"opa {arguments[0]}", report[:2000] or "failed")])
    return done.stdout


def _problems(report: str) -> list[tuple[str, str]]:
    try:
        errors = json.loads(report)["errors"]
    except (ValueError, LookupError, TypeError):
        return re.findall(r"([^\s:]+\.rego:\d+): rego_\w+: (.*)", report)
    problems = []
    for error in errors:
        location, details = error.get("location") or {}, error.get("details") or {}
        cause = error["message"]
        if cause.startswith("undefined ref") and isinstance(known := details.get("oneOf"), list):
            cause += f"; the schema has {', '.join(map(str, known))}"
        place = f"{location['file']}:{location['row']}" if location.get("file") else "Rego"
        problems.append((place.replace(os.sep, "/"), cause))
    return problems
