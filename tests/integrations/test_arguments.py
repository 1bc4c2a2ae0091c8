"""Text in a call's arguments is read as the tool's schema says."""

import pytest

from tieout.integrations.arguments import as_read

PAYMENT = {"type": "object", "properties": {"amount": {"type": "integer"}, "note": {"type": "string"}}}
DOUBT = object()


@pytest.mark.parametrize(
    ("schema", "given", "read"),
    [
        (PAYMENT, '{"amount": 900}', {"amount": 900}),
        ({"$ref": "#/$defs/Payment"}, ' {"amount": "900", "note": "[1]"}', {"amount": 900, "note": "[1]"}),
        ({"anyOf": [{"$ref": "#/$defs/Payment"}, {"type": "null"}]}, "null", None),
        ({"type": "array", "items": PAYMENT}, '[{"amount": "5"}]', [{"amount": 5}]),
        ({"type": "array", "prefixItems": [{"type": "string"}, {"type": "number"}]}, ["1", "2"], ["1", 2]),
        ({"type": "object", "additionalProperties": {"type": "boolean"}}, {"force": "true"}, {"force": True}),
        ({"enum": [1, 2]}, "2", 2),
        ({"type": "string"}, '{"amount": 900}', '{"amount": 900}'),
        ({"type": ["string", "null"]}, "[1]", "[1]"),
        ({}, "[not JSON]", "[not JSON]"),
        ({"$ref": "#/$defs/Loop"}, 1, 1),
        ({}, '{"amount": 900}', DOUBT),
        (True, "[900]", DOUBT),
        ({"$ref": "elsewhere.json"}, "[900]", DOUBT),
        ({"anyOf": [PAYMENT, {"type": "string"}]}, '{"amount": 900}', DOUBT),
        (PAYMENT, '{"amount": 1, "amount": 900}', DOUBT),
        (PAYMENT, '{"amount": NaN}', DOUBT),
        (PAYMENT, '"{\\"amount\\": 900}"', DOUBT),
        (PAYMENT, "[" * 100_000, DOUBT),
        ({"type": "integer"}, "9_00", DOUBT),
        ({"type": "boolean"}, "yes", DOUBT),
    ],
    ids=lambda value: str(value)[:30] if value is not DOUBT else "doubt",
)
def test_text_is_read_by_its_schema(schema, given, read):
    root = {"properties": {"a": schema}, "$defs": {"Payment": PAYMENT, "Loop": {"$ref": "#/$defs/Loop"}}}
    args, doubts = as_read({"a": given}, root)
    assert (DOUBT if doubts else args["a"]) == read


def test_without_a_schema_only_json_text_is_in_doubt():
    assert as_read({"a": "900", "b": "[draft] Hello"}, None)[1] == []
    assert "'a' holds JSON text" in as_read({"a": '{"amount": NaN}'}, None)[1][0]
