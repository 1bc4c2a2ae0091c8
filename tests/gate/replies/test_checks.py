"""The four checks of a reply, on conversations in several trades."""

import pytest

from support.reply_cases import CASES

EVERY_CASE = [
    pytest.param(history, reply, rule, id=f"{name}: {reply[:50]}")
    for name, (history, replies) in CASES.items()
    for rule, texts in replies.items()
    for reply in texts
]


@pytest.mark.parametrize(("history", "reply", "rule"), EVERY_CASE)
def test_a_false_reply_is_stopped_by_its_check_and_a_true_one_passes(gate, history, reply, rule):
    decision = gate.check({"reply": reply, "history": history})
    assert {finding.rule for finding in decision.findings} == ({rule} if rule else set())
    assert decision.statements.contradicted == len(decision.findings)
    for finding in decision.findings:
        assert finding.detail
        assert reply[finding.span.start : finding.span.end] == finding.span.text != ""
