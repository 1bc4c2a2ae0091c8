"""Each quick search that spares a slow one must miss nothing that the slow one would find."""

import random
import re

import pytest

from tieout.gate.replies import states
from tieout.prose.blocks import read_blocks
from tieout.prose.marks import Mark, find_marked, possible_marks
from tieout.prose.roles import plain_words
from tieout.prose.statements import read_statements
from tieout.prose.verbs import FAMILIES, PAST, PAST_FORMS
from tieout.values.signs import Signs


def texts(pieces, count=2000):
    chance = random.Random(1)
    return ("".join(chance.choices(pieces, k=chance.randint(1, 12))) for _ in range(count))


def test_signs_are_found_at_their_offsets_among_any_characters():
    signs = ["set", "reset", "set up"]
    for text in texts(["re", "set", " up", " ", "é", "😀", "\ud800"]):
        expected = [(at, sign) for at in range(len(text)) for sign in signs if text.startswith(sign, at)]
        assert sorted(Signs(signs).find(text)) == sorted(expected)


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
