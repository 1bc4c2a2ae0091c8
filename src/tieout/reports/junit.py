"""JUnit XML, which CI systems show as tests. What could not be checked is an error there, never a pass."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal
from xml.etree import ElementTree

import msgspec

from tieout.documents import files
from tieout.gate.cases import CaseResult, Report
from tieout.replays import wording
from tieout.replays.result import LocatedFinding, Replay
from tieout.transcripts.logs import Transcript

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TOTALS = {"failure": "failures", "error": "errors", "skipped": "skipped"}


class _Test(msgspec.Struct, frozen=True):
    suite: str
    name: str
    outcome: Literal["failure", "error", "skipped"] | None = None
    message: str = ""
    text: str = ""


class ReplayTests:
    """A test for each conversation, in a suite for each log."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, int], str | None] = {}

    def watch(self, transcript: Transcript, part: Replay) -> None:
        """Note a conversation as it is replayed, so that one without findings is a test too."""
        self._ids[transcript.file, transcript.index] = transcript.id

    def write(self, path: files.StrPath, result: Replay, command: str) -> None:
        """Write the XML. `command` is "replay" or "scan"."""
        broken, gaps = _by_conversation(result.findings + result.attempts), _by_conversation(result.unchecked)
        tests = [
            _conversation(*place, self._ids.get(place), broken[place], gaps[place])
            for place in dict.fromkeys([*self._ids, *broken, *gaps])
        ]
        tests += [
            _Test(damage.file, f"line {damage.line}", "error", damage.message) for damage in result.damaged
        ]
        if not result.passed and not any(test.outcome for test in tests):
            tests.append(_Test(command, "the whole run", "error", wording.headline(result)))
        _write(path, f"tieout {command}", tests)


def write_cases(path: files.StrPath, policy: str, report: Report, *, strict: bool) -> None:
    """A test for each of a policy's cases, and one for each rule that no case reaches."""
    tests = [_case(policy, case) for case in report.cases]
    tests += [
        _Test(
            policy,
            f"a case reaches {rule.id} at {rule.source}",
            "failure" if strict else "skipped",
            "No case does.",
        )
        for rule in report.unreached
    ]
    _write(path, "tieout policy test", tests)


def mismatch(case: CaseResult) -> str:
    """What a failed case expected, and what it got."""
    rules = "" if case.expected_rules is None else f" by {', '.join(case.expected_rules) or 'no rule'}"
    return f"expected {case.expected_verdict}{rules}, got {case.decision.verdict}"


def _case(policy: str, case: CaseResult) -> _Test:
    if case.passed:
        return _Test(policy, case.name)
    text = "\n".join([case.source, *map(str, case.decision.findings)])
    return _Test(policy, case.name, "failure", mismatch(case), text)


def _by_conversation(findings: Iterable[LocatedFinding]) -> dict[tuple[str, int], list[LocatedFinding]]:
    grouped = defaultdict(list)
    for finding in findings:
        grouped[finding.file, finding.transcript].append(finding)
    return grouped


def _conversation(
    file: str, index: int, id: str | None, broken: list[LocatedFinding], gaps: list[LocatedFinding]
) -> _Test:
    name = f"conversation {index}" + (f" ({id})" if id else "")
    text = "\n".join(map(_line, broken + gaps))
    if rules := _enforced(broken):
        return _Test(file, name, "failure", rules, text)
    if rules := _enforced(gaps):
        return _Test(file, name, "error", f"not checked: {rules}", text)
    return _Test(file, name, text=text)


def _enforced(findings: list[LocatedFinding]) -> str:
    return ", ".join(dict.fromkeys(finding.rule for finding in findings if not finding.shadow))


def _line(finding: LocatedFinding) -> str:
    rule = f"{finding.rule} (in shadow)" if finding.shadow else finding.rule
    parts = (f"message {finding.message}: {rule}:", finding.reason, wording.quoted(finding), finding.detail)
    return " ".join(filter(None, parts))


def _write(path: files.StrPath, name: str, tests: list[_Test]) -> None:
    suites = defaultdict(list)
    for test in tests:
        suites[test.suite].append(test)
    root = ElementTree.Element("testsuites", _totals(name, tests))
    for suite, members in suites.items():
        ElementTree.SubElement(root, "testsuite", _totals(suite, members)).extend(map(_element, members))
    ElementTree.indent(root)
    with files.write_atomically(path) as stream:
        stream.write(ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _totals(name: str, tests: list[_Test]) -> dict[str, str]:
    counts = {key: str(sum(test.outcome == outcome for test in tests)) for outcome, key in _TOTALS.items()}
    return {"name": _xml_text(name), "tests": str(len(tests))} | counts


def _element(test: _Test) -> ElementTree.Element:
    element = ElementTree.Element("testcase", classname=_xml_text(test.suite), name=_xml_text(test.name))
    if test.outcome:
        ElementTree.SubElement(element, test.outcome, message=_xml_text(test.message)).text = _xml_text(
            test.text
        )
    elif test.text:
        ElementTree.SubElement(element, "system-out").text = _xml_text(test.text)
    return element


def _xml_text(text: str) -> str:
    """XML has no way to hold most control characters, so they are spelt out."""
    return _NOT_XML.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
