import io
import json
import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tieout.documents import files, json_records, json_text
from tieout.errors import InputError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_usual_encoding_reads_like_a_clean_file(tmp_path, encoding, newline):
    path = tmp_path / "a.json"
    path.write_bytes(f'{{{newline}"naïve": 0.10}}{newline}'.encode(encoding))
    assert repr(json_text.load(path)) == "{'naïve': Decimal('0.10')}"
    path.write_bytes(f'["é"]{newline}{newline}[2]{newline}'.encode(encoding))
    assert json_records.load_all(path, 100) == ([(f"{path}:1", ["é"]), (f"{path}:3", [2])], True)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "a.json: empty"),
        (b'{"a": 1,\n "a": 2}', "a.json:2:2: the key 'a' is repeated"),
        (b'{"a": 1, "\\u0061": "\\u003a"}', "the key 'a' is repeated"),
        (b'{"a": NaN}', "a.json:1:7: NaN is not valid JSON"),
        (b"[-Infinity]", "-Infinity is not valid JSON"),
        (b"[1e999999999]", "a.json:1:2: a number has more than 4300 digits"),
        (b"[1e-999999999]", "more than 4300 digits"),
        (b"[" + b"9" * 5000 + b"]", "more than 4300 digits"),
        (b"[" * 129 + b"]" * 129, "more than 128 levels"),
        (b"[" * 1_000_000, "more than 128 levels"),
        (b'{"a": [1,]}', "a comma stands before the closing bracket"),
        (b'{"a": 1', "cut off"),
        (b'{\n// note\n"a": 1}', "a.json:2:1: not valid JSON: JSON has no comments"),
        (b"{}\n{}", "more text follows"),
        ('\n["é"]'.encode("cp1252"), "a.json:2: byte 0xe9 is not valid UTF-8"),
        (b'["\\ud800"]', "a.json:1: not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_with_its_place(data, message):
    with pytest.raises(InputError) as caught:
        json_text.loads(data, "a.json")
    assert message in str(caught.value)


def test_the_limits_themselves_are_allowed(tmp_path):
    assert json_text.loads(b"[" * 128 + b"]" * 128, "deep")
    assert json_text.loads(json.dumps(["[{" * 200, '\\"[' * 200]), "brackets in text")
    path = tmp_path / "large.json"
    path.write_bytes(b"7".ljust(files.MAX_BYTES))
    assert json_text.load(path) == 7
    path.write_bytes(b"7".ljust(files.MAX_BYTES + 1))
    with pytest.raises(InputError, match="larger than the limit of 32 MiB"):
        json_text.load(path)


awkward = st.text(':"\\[]{}aé\n', max_size=4)
documents = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | awkward,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward, inner, max_size=3),
)


@given(documents)
def test_it_agrees_with_the_standard_parser_and_survives_a_round_trip(value):
    read = json_text.loads(json.dumps(value), "value")
    assert read == json.loads(json.dumps(value), parse_float=Decimal)
    assert repr(json_text.loads(json_text.dumps(read), "again")) == repr(read)


@given(awkward, documents, documents)
def test_a_repeated_key_is_always_found(key, first, second):
    key, first, second = map(json.dumps, (key, first, second))
    with pytest.raises(InputError, match="is repeated"):
        json_text.loads(f"[{{{key}: {first}, {key}: {second}}}]", "value")


def test_an_item_of_a_streamed_list_is_read_or_refused_as_it_would_be_alone():
    scalars = r'1 -0 1.50 1e0 1E400 1e9999 NaN -Infinity true null "a:" "\u003a" "é" "\ud83d\ude00" "\ud800"'
    scalars = [*scalars.split(), '"\udcff"', "9" * 30, "9" * 4300, "9" * 4301]
    scalars += ["[" * depth + "]" * depth for depth in (126, 127, 128, 129)]
    chance, outcomes = random.Random(1), set()

    def value(depth):
        items = [value(depth - 1) for _ in range(chance.randrange(3) if depth else 0)]
        members = (chance.choice(['"a"', r'"\u0061"', '"b"', '"c"']) + f":{item}" for item in items)
        return chance.choice([chance.choice(scalars), f"[{','.join(items)}]", f"{{{','.join(members)}}}"])

    for text in (*scalars, *(value(3) for _ in range(1500))):
        stream = io.BytesIO(f"[{text}]".encode(errors="surrogateescape"))
        [record] = json_records.JsonFile(stream, "a.json", streamed=()).records()
        try:
            alone = repr(json_text.loads(text, "a.json"))
        except InputError:
            alone = None
        assert (None if isinstance(record, json_records.Damage) else repr(record.value)) == alone, text[:200]
        outcomes.add(alone is None)
    assert outcomes == {True, False}
