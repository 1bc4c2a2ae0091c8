"""Rego under `opa eval` and under tieout, side by side."""

import json
import subprocess

from tieout.documents import json_text
from tieout.gate.rego.compiler import Sources, compile_rego
from tieout.gate.rego.runtime import Program

DATA = {"limits": {"trader": 500, "admin": 5000}, "owned_by": {"ann": ["b"], "b": ["c", "ann"], "c": []}}


class Engines:
    """The same modules under `opa eval` and compiled."""

    def __init__(self, opa, folder, modules):
        self._opa, self._folder = opa, folder
        for name, text in modules.items():
            (folder / name).write_text(text, encoding="utf-8")
        (folder / "data.json").write_text(json.dumps(DATA))
        compiled = compile_rego(Sources(modules, {"all": "data.small"}))
        self.program = Program(compiled.wasm, json_text.dumps(DATA), 60)

    def answers(self, given):
        """Theirs, then ours."""
        command = [self._opa, "eval", "--format=json", "--data=.", "--stdin-input", "data.small"]
        done = subprocess.run(command, cwd=self._folder, input=json_text.dumps(given), capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        theirs = json_text.loads(done.stdout, "opa")["result"][0]["expressions"][0]["value"]
        return theirs, self.program.evaluate(json_text.dumps(given))["all"]
