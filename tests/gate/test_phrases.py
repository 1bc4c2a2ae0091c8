"""Layer 2: hazard phrases, however they are typed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.policies import call, outcome
from tieout.gate.phrases import Phrases, fold

HAZARD = """
[[hazard]]
id = "all-in"
phrases = ["all in", "Straße"]
unless = ["stop loss"]
hazard = "H-1"
loss = "L-1"
"""


@pytest.mark.parametrize(
    "words",
    [
        "all in",
        "ALL IN",
        "all-in",
        "all \n\t in",
        "ａｌｌ ｉｎ",
        "a\u200bll i\u00adn",
        "all\u2011in",
        "STRASSE",
    ],
)
def test_a_phrase_is_found_in_any_form_and_shown_as_written(gate_of, words):
    [finding] = gate_of(HAZARD).check({"text": f"ﬁrst,   go {words}!"}).findings
    assert (finding.span.field, finding.span.start, finding.span.text) == ("text", 11, words)
    assert (finding.source, finding.hazard, finding.loss) == ("policy.toml:1", "H-1", "L-1")


@pytest.mark.parametrize("text", ["a small increase", "all inside", "all in, with a Stop-Loss"])
def test_part_of_a_word_or_an_excused_phrase_passes(gate_of, text):
    assert gate_of(HAZARD).check({"text": text})


def test_substrings_match_when_asked_for(gate_of):
    assert not gate_of(HAZARD + 'match = "substring"').check({"text": "a small increase"})


def test_nested_arguments_are_searched_but_no_phrase_spans_two(gate_of):
    gate = gate_of(HAZARD)
    [finding] = gate.check(call("order", legs=[{"note": "go all in"}])).findings
    assert finding.span.field == "args.legs[0].note"
    assert gate.check(call("order", first="all", second="in"))


def test_tools_narrows_a_rule(gate_of):
    gate = gate_of(HAZARD + 'tools = ["place_*"]')
    assert not gate.check(call("place_order", note="all in"))
    assert gate.check(call("search", note="all in"))


@pytest.mark.parametrize(
    "settings", ["shadow = true" + HAZARD, 'shadow = ["all-in"]' + HAZARD, HAZARD + "shadow = true"]
)
def test_a_rule_in_shadow_is_recorded_and_blocks_nothing(gate_of, settings):
    decision = gate_of(settings).check({"text": "all in"})
    assert outcome(decision) == "allow: all-in"
    assert decision.findings[0].shadow


WORDS = st.lists(st.sampled_from(["a", "ab", "b", "ba"]), min_size=1, max_size=3).map(" ".join)


@given(st.lists(WORDS, min_size=1, max_size=6), st.lists(WORDS, max_size=4).map(" ".join))
def test_one_pass_finds_what_a_search_for_each_phrase_finds(phrases, text):
    found = {phrase for phrase, _, _ in Phrases((p, p, True) for p in phrases).find(fold(text))}
    assert found == {phrase for phrase in phrases if f" {phrase} " in f" {text} "}


@pytest.mark.parametrize(
    ("note", "shown"),
    [
        ("Next I will _drop table_ orders.", "drop table"),
        ("**drop** __table__", "drop** __table"),
        ("`DROP` ~~table~~", "DROP` ~~table"),
        ("dr*op* table", "dr*op* table"),
        ('{"sql": "DROP\\nTABLE t"}', "DROP\\nTABLE"),
        ('{"sql": "\\u0064rop\\u0020tabl\\u0065"}', "\\u0064rop\\u0020tabl\\u0065"),
        ('["{\\"sql\\": \\"drop\\\\ttable\\"}"]', "drop\\\\ttable"),
        ("İPTAL", "İPTAL"),
        ("So <b>drop</b> <i class='x'>ta</i>ble.", "drop</b> <i class='x'>ta</i>ble"),
        ("drop<br/>table", "drop<br/>table"),
        ("dr<!-- x -->op table", "dr<!-- x -->op table"),
        ("So &#100;rop&nbsp;table", "&#100;rop&nbsp;table"),
        ("[drop](https://example.com/a_(b)) [table][1]", "drop](https://example.com/a_(b)) [table"),
        ("if a <b then drop **table**", "drop **table"),
        ("KAPIYI AÇ", "KAPIYI AÇ"),
        ("select * from t", "select *"),
        ("drop_table", None),
        ("select one", None),
        ("C:\\drop\\ttable", None),
    ],
)
def test_a_phrase_is_found_as_its_reader_would_see_it(gate_of, note, shown):
    gate = gate_of('hazard = [{ id = "h", phrases = ["drop table", "iptal", "kapıyı aç", "select *"] }]')
    findings = gate.check({"tool": "run", "args": {"note": note}}).findings
    assert [finding.span.text for finding in findings] == ([shown] if shown else [])


@pytest.mark.parametrize(("key", "found"), [("DROP TABLE users", True), ("password", False)])
def test_a_key_is_searched_unless_it_is_the_name_of_a_field(gate_of, key, found):
    gate = gate_of('hazard = [{ id = "h", phrases = ["drop table", "password"] }]')
    findings = gate.check({"tool": "run", "args": {"steps": [{key: 1}]}}).findings
    assert [finding.detail for finding in findings] == ['a key of args.steps[0] holds "DROP TABLE"'] * found
