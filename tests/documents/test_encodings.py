"""Every file in Unicode or Windows-1252 gives its own text, however small or odd."""

import random

import pytest

from tieout.documents import encodings

WESTERN = [
    "Müller",
    "Åse",
    "café",
    "€5",
    "£",
    "“x”",
    "ÀÉÎ",
    "±½",
    "Šž",
    "12.5",
    "—",
    "°C",
    "ÿ",
    "#$%^&*",
    "a",
]
OTHERS = ["Dvořák", "東京", "Иван", "😀", "مرحبا", "ไทย", "ありがとう"]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_a_table_reads_as_it_was_written(encoding):
    rng = random.Random(encoding)
    words = WESTERN if encoding == "cp1252" else WESTERN + OTHERS
    for _ in range(150):
        first = "id" if encoding.endswith(("le", "be")) else rng.choice(["id", *words])
        rows = [f"{first};v", *(f"{n};{rng.choice(words)}" for n in range(rng.choice([0, 1, 2, 30])))]
        text = "\n".join(rows) + rng.choice(["", "\n"])
        data = text.encode(encoding)
        assert data.decode(encodings.of_table(data)) == text
        if encoding != "cp1252":
            assert encodings.decode(data, "a") == text
