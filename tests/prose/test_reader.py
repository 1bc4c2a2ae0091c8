"""The reader of a message: blocks, sentences, marks, ids, dates and times, each at its offsets."""

import pytest

from tieout.prose.markdown import BlockKind
from tieout.prose.marks import Mark
from tieout.prose.reader import LONGEST_MESSAGE, TooLongError, read

MESSAGE = """\
## Summary
I've cancelled order **#W2378156**. The refund is $2,502.04, e.g. by May 20th at 3:30 p.m. if all goes well.

Here is what changed:
1. Lamp
  - Price: ~~$40~~ $35
2. Desk

| Item | Cost |
|---|---|
| Lamp | $35 |

Anything else?
"""


def shown(text, found):
    return [text[each.start : each.end] for each in found]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_part_has_offsets_into_the_text_as_given(newline):
    text = MESSAGE.replace("\n", newline)
    prose = read(text)
    assert [sentence.text for sentence in prose.sentences][:6] == [
        "Summary",
        "I've cancelled order **#W2378156**.",
        "The refund is $2,502.04, e.g. by May 20th at 3:30 p.m. if all goes well.",
        "Here is what changed:",
        "Lamp",
        "Price: ~~$40~~ $35",
    ]
    assert shown(text, prose.amounts) == ["$2,502.04", "$40", "$35", "$35"]
    assert shown(text, prose.ids) == ["W2378156"]
    assert shown(text, prose.dates) + shown(text, prose.times) == ["May 20th", "3:30 p.m."]
    assert [prose.has_mark(amount.start, Mark.STRUCK) for amount in prose.amounts] == [
        False,
        True,
        False,
        False,
    ]
    assert len(prose.folded) == len(text)


def test_a_block_knows_what_introduces_it():
    prose = read(MESSAGE)
    price = prose.block_at(MESSAGE.index("Price"))
    assert [block.text for block in price.parents()] == ["Lamp", "Here is what changed:", "Summary"]
    assert [block.text for block in prose.blocks[-1].parents()] == ["Summary"]
    row = prose.block_at(prose.amounts[-1].start)
    column = row.column_at(prose.amounts[-1].start)
    assert (row.kind, row.cell(0), row.parent.cell(column)) == (BlockKind.ROW, "Lamp", "Cost")


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("I have sent the\nreport to Dr. Lee. Done!", ["I have sent the\nreport to Dr. Lee.", "Done!"]),
        ("ok. i sent it. thanks", ["ok.", "i sent it.", "thanks"]),
        ("1. First\n2. Second\n• Third", ["First", "Second", "Third"]),
        ("**Done.** It costs $4.50. Fine?", ["**Done.**", "It costs $4.50.", "Fine?"]),
        ("", []),
    ],
)
def test_sentences(text, sentences):
    assert [sentence.text for sentence in read(text).sentences] == sentences


@pytest.mark.parametrize(
    ("mark", "text", "spans"),
    [
        (Mark.STRUCK, r"\* `` a`b `` ~~$5~~ and ~$6 or ~$7", ["~~$5~~"]),
        (Mark.STRUCK, "`~~$5~~` <del>$6</del> <S>$7</S>", ["<del>$6</del>", "<S>$7</S>"]),
        (Mark.STRUCK, "~~one\ntwo~~\n\n~~three\n\nfour~~", ["~~one\ntwo~~"]),
        (Mark.QUOTED, "Draft:\n> I have paid.\n\n5 > 4", ["I have paid."]),
        (Mark.IN_QUOTES, 'A 13" and a 15" one. Say "I paid" or “no”.', ['"I paid"', "“no”"]),
        (Mark.CODE, "Run:\n```\nrm x\n```\nDone.", ["```", "rm x", "```"]),
        (Mark.INLINE_CODE, "Use ` a ` or `b`, not \\`c.", ["` a `", "`b`"]),
    ],
)
def test_marks(mark, text, spans):
    assert [text[start:end] for start, end in read(text).marked(mark)] == spans


def test_ids_are_told_from_words_measures_amounts_and_dates():
    text = (
        r"Ids: #W2378156, gift\_card\_123, INV-2024-001, ann@example.com, 4421486, 9fceb02d. "
        "Not: 256GB, 15-inch, $1234567, 2024-05-20, 20-MAY-2024, 2024-05-20T10:00:00, Wi-Fi, 12345."
    )
    assert [found.name for found in read(text).ids] == [
        *("W2378156", "gift_card_123", "INV-2024-001", "ann@example.com", "4421486", "9fceb02d"),
    ]


@pytest.mark.parametrize(
    "words",
    ["2024-05-04", "May 4", "May 4th, 2024", "4 May 2024", "4th of May", "04.05.2024", "5/4/24", "4/5/2024"],
)
def test_a_date_in_each_spelling(words):
    text = f"It is on {words}."
    (date,) = read(text).dates
    assert shown(text, [date]) == [words]
    assert date.year in (None, 2024)
    assert (5, 4) in date.readings
    assert (5, 5) not in date.readings


@pytest.mark.parametrize("text", ["You may 2 times", "February 30", "1/2 of it", "v1.2.2024.5", "May 2024"])
def test_what_is_no_date(text):
    assert read(text).dates == []


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("3 PM", [(15,)]),
        ("12:00am", [(0,)]),
        ("03:30", [(3,)]),
        ("3:30", [(3, 15)]),
        ("10:00-11:30 pm", [(10, 22), (23,)]),
        ("2024-05-20T15:30:00-05:00", [(15,)]),
        ("3 amps, 16:9, 25:00, $3 pm", []),
    ],
)
def test_times(text, hours):
    assert [time.hours for time in read(text).times] == hours


def test_a_long_message_is_read_whole_and_a_longer_one_is_refused():
    text = "It costs $5. ".ljust(LONGEST_MESSAGE, "x")
    assert shown(text, read(text).amounts) == ["$5"]
    with pytest.raises(TooLongError, match="200,000 characters"):
        read(text + "x")


def test_the_line_after_a_quote_or_a_table_is_the_writer_s_own():
    blocks = read("> Shall I?\nYes\n\n| a | b |\n|---|---|\n| 1 | 2 |\n| 3 |\nAnything else?").blocks
    assert [block.is_quoted for block in blocks[:2]] == [True, False]
    assert [block.kind for block in blocks[3:]] == [BlockKind.ROW, BlockKind.ROW, BlockKind.PARAGRAPH]
