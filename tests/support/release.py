"""The first release's own code, taken from the repository's history."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

COMMIT = "ef4c5f5"


def unpack(folder):
    """Gives the environment in which Python imports the release and its tests' support, or None."""
    command = ["git", "-C", Path(__file__).parents[2], "archive", COMMIT, "src", "tests/support"]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return os.environ | {"PYTHONPATH": f"{folder / 'src'}{os.pathsep}{folder / 'tests'}"}
