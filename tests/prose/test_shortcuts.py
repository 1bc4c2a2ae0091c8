"""Each quick search that spares a slow one must miss nothing that the slow one would find."""

import random
import re

import pytest

from tieout.gate.replies import states
from tieout.prose import statements
from tieout.prose.blocks import read_blocks
from tieout.prose.marks import Mark, find_marked, possible_marks
from tieout.prose.roles import plain_words
from tieout.prose.statements import read_statements
from tieout.prose.verbs import FAMILIES, PAST, PAST_FORMS
from tieout.values import amounts
from tieout.values.signs import Signs, has_digit


def texts(pieces, count=2000):
    chance = random.Random(1)
    return ("".join(chance.choices(pieces, k=chance.randint(1, 12))) for _ in range(count))


def test_signs_are_found_at_their_offsets_among_any_characters():
    signs = ["set", "reset", "set up"]
    for text in texts(["re", "set", " up", " ", "é", "😀", "\ud800"]):
        expected = [(at, sign) for at in range(len(text)) for sign in signs if text.startswith(sign, at)]
        assert sorted(Signs(signs, overlapping=True).find(text)) == sorted(expected)
        assert Signs(signs[:2]).find(text) == [
            (one.start(), one[0]) for one in re.finditer("reset|set", text)
        ]


def test_a_digit_of_any_script_is_seen():
    for text in texts(["a", " ", "é", "7", "٣", "５", "²"], count=300):
        assert has_digit(text) == bool(re.search(r"\d", text))


def test_no_short_id_is_lost_to_the_outline():
    for text in texts(["A", "QXRT", "7", "55", "-", " ", " #", "é", "order "]):
        expected = [one[0] for one in statements._SHORT_ID.finditer(text) if not one[0].isdecimal()]
        found = [one.name for one in read_statements(text)._short_ids() if not one.name.isdecimal()]
        assert found == expected


def test_no_word_for_a_unit_is_lost_to_its_stem():
    pieces = [
        "İ",
        " ",
        "US ",
        "Dollar",
        "s",
        "euro",
        "pe",
        " cent",
        "er",
        "pounds",
        " sterling",
        " kr",
        "yen",
    ]
    for text in texts(pieces):
        assert amounts._unit_words(text) == [one.start() for one in amounts._NAMES_A_WORD.finditer(text)]


def test_a_text_has_no_mark_that_is_not_possible():
    pieces = [*'~<>`"“”«»\u0335\u0336\n', "~~", "~~~", "```", "<s>", "</s>", "$5", "a", " "]
    seen = set()
    for text in texts(pieces):
        found = {mark for mark in Mark if any(find_marked(mark, text, read_blocks(text)))}
        assert found <= set(possible_marks(text)), text
        seen |= found
    assert seen == set(Mark)


@pytest.mark.parametrize("by_value", [True, False])
def test_a_state_is_found_near_its_hints_as_anywhere(by_value):
    matches = 0
    for verb in FAMILIES:
        pattern, hints = states._state_pattern((verb,), by_value=by_value), states._hints((verb,))
        pieces = [verb, *PAST_FORMS[verb], "inactive", "active", "deleted", "not ", "_at", "true", "5"]
        for text in texts([*pieces, ": ", ':"', ': "', '"', " ", "\n"], 60):
            near, anywhere = states._search_near(hints, pattern, text), pattern.search(text)
            assert (near and near.span()) == (anywhere and anywhere.span()), text
            matches += bool(near)
    assert matches > 1000


def test_every_past_form_is_read_as_a_whole_word_only():
    for form, verb in PAST.items():
        assert [act.verbs[0] for act in read_statements(f"é😀. I have {form} it.").acts] == [verb]
        assert not read_statements(f"I have x{form} it. I have {form}-x it. I have é{form} it.").acts


def test_plain_words_keep_one_space_for_any_run_of_them():
    for text in texts([*" \n\t\u00a0_'’‑*`\"“”[]", "A", "b"]):
        assert plain_words(text) == re.sub(r"[\s_'’‑]+", " ", re.sub('[*`"“”]', "", text.lower()))
