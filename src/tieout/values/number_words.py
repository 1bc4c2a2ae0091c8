"""Numbers in English words: `three hundred and forty`, and the `million` of `2.5 million`."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)
}
SCALES = {
    word: 10**power
    for power, words in {
        2: "hundred", 3: "k thousand grand", 5: "lakh lakhs", 6: "m mm mn mil mio mln million",
        7: "crore crores", 9: "b bn billion", 12: "tn trillion",
    }.items()
    for word in words.split()
}  # fmt: skip
#: One word of a number that is spelt out.
WORD = "|".join(sorted([*VALUES, "hundred", "thousand", "million", "billion"], key=len, reverse=True))


def from_words(words: str) -> int | None:
    """None where the words make no single number, as "one fifty" and a bare "hundred" do not."""
    if not words.isascii():  # Patterns that ignore case take a long s for an s.
        return None
    total, group, room = 0, 0, 100  # The next word must be worth less than `room`.
    for word in re.findall("[a-z]+", words.lower()):
        value = 1 if word == "a" else VALUES.get(word)
        if value is not None:
            if value >= room:
                return None
            group, room = group + value, 10 if value >= 20 else 0
        elif word in SCALES and not group:
            return None
        elif word == "hundred":
            group, room = group * 100, 100
        elif word in SCALES:
            total, group, room = total + group * SCALES[word], 0, 100
    return total + group
