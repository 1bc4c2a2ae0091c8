"""The string builtins give the answers of `opa eval` on seeded random text."""

import random
from pathlib import Path

import pytest
from msgspec.structs import replace

from support.engines import Engines
from support.policies import call
from tieout import Gate
from tieout.gate.bundle import PolicyBundle
from tieout.gate.rego import corrections
from tieout.gate.rego import opa as opa_program

PIECES = [
    "a",
    "b",
    "ab",
    "A",
    " ",
    ",",
    "\n",
    "\t",
    "é",
    "ß",
    "İ",
    "Σ",
    "😀",
    "\u00a0",
    "\u2003",
    "\x1f",
    '"',
    "\\",
]
CASES = 400


def text(chance, most=6):
    return "".join(chance.choices(PIECES[: chance.choice([3, len(PIECES)])], k=chance.randint(0, most)))


def part(chance):
    return text(chance, 2)


def number(chance):
    return chance.randint(-2, 7)


def texts(chance):
    return [part(chance) for _ in range(chance.randint(0, 3))]


def replacements(chance):
    return {part(chance): part(chance) for _ in range(chance.randint(0, 4))}


ARGUMENTS = {
    **dict.fromkeys(["lower", "upper", "trim_space", "strings.reverse", "count"], (text,)),
    **dict.fromkeys(["contains", "startswith", "endswith", "indexof", "indexof_n", "split"], (text, part)),
    **dict.fromkeys(["trim", "trim_left", "trim_right", "trim_prefix", "trim_suffix"], (text, part)),
    **dict.fromkeys(["strings.any_prefix_match", "strings.any_suffix_match"], (texts, texts)),
    "strings.count": (text, part),
    "replace": (text, part, part),
    "strings.replace_n": (replacements, text),
    "substring": (text, number, number),
    "concat": (part, texts),
    "format_int": (lambda chance: chance.randint(-300, 300), lambda chance: chance.choice([2, 8, 10, 16, 3])),
}


@pytest.fixture(scope="module")
def answers(opa, tmp_path_factory):
    rules, given = ["package small"], {}
    for name, makers in ARGUMENTS.items():
        chance = random.Random(name)
        given[name] = {str(case): [make(chance) for make in makers] for case in range(CASES)}
        call = f"{name}({', '.join(f'a[{place}]' for place in range(len(makers)))})"
        rules.append(f'out["{name}"][i] := {call} if some i, a in input["{name}"]')
    engines = Engines(opa, tmp_path_factory.mktemp("strings"), {"strings.rego": "\n".join(rules)})
    theirs, ours = engines.answers(given)
    return given, theirs["out"], ours["out"]


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_string_builtin_answers_as_opa_does(answers, name):
    given, theirs, ours = (side[name] for side in answers)
    compared = [(case, theirs.get(i, "undefined"), ours.get(i, "undefined")) for i, case in given.items()]
    assert [each for each in compared if each[1] != each[2]][:5] == []


def test_a_bundle_from_before_the_corrections_is_mended_or_warned_of(folder_of, cli, monkeypatch, caplog):
    folder = folder_of(logic='deny contains "found" if indexof(input.args.text, input.args.part) >= 0')
    with monkeypatch.context() as earlier:
        earlier.setenv("TIEOUT_OPA", str(opa_program.find()))
        earlier.setenv("TIEOUT_CACHE", str(folder / ".cache"))
        earlier.setattr(corrections, "stand_ins", lambda called: ("", ""))
        assert cli("policy", "build", folder, "--out", "built").exit_code == 0
    built = PolicyBundle.unpack(Path("built").read_bytes(), "built")
    compiled = replace(built.compiled, has_later_corrections=False)
    Path("old").write_bytes(replace(built, compiled=compiled).pack())
    action = call("look", text="a", part="")

    assert Gate.load("old").check(action).allowed
    monkeypatch.setattr(opa_program, "find", lambda: None)
    assert not Gate.load("old").check(action).allowed
    assert "whose indexof can differ" in caplog.text
