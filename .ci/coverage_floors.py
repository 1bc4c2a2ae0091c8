"""Fails unless the tests reach every refusal in evidence/, and enough of all lines and branches."""

import ast
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

#: In per cent of lines and branches. Code that runs only in a child process is not counted as reached.
FLOOR = 90
EVIDENCE = Path("src/tieout/evidence")


def unreached_refusals(files: dict[str, Any]) -> Iterator[str]:
    """Every `raise` that no test ran, and every `return`, since a refusal may also be a result."""
    for path in sorted(EVIDENCE.rglob("*.py")):
        missing = set(files[path.as_posix()]["missing_lines"])
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Raise | ast.Return) and node.lineno in missing:
                yield f"{path}:{node.lineno}: no test reaches this"


def main(report: str) -> int:
    measured = json.loads(Path(report).read_text("utf-8"))
    share = measured["totals"]["percent_covered"]
    faults = list(unreached_refusals(measured["files"]))
    if share < FLOOR:
        faults.append(f"the floor is {FLOOR}%")
    print(f"The tests reach {share:.1f}% of lines and branches.", *faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
