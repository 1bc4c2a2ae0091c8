"""`invented-id`: where each id in a reply came from, if from anywhere."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice

from tieout.gate.replies.grounds import Grounds, Unsourced
from tieout.gate.replies.journal import Journal, JournalEntry, has_whole
from tieout.gate.replies.judgement import Judgement, Standing
from tieout.prose.marks import Mark
from tieout.prose.statements import NamedId, Statements
from tieout.transcripts.results import CallOutcome

_RUN = re.compile(r"\d+|[^\W\d_]+|.")
_PREFIXED = re.compile(r"[A-Za-z]{1,6}-?0*(\d{3,})")
#: Of a reply with more ids than this, only the first are traced.
MOST_IDS = 200
_LEAST_DIGITS = 3


def trace(
    said: Statements, journal: Journal, holding: Mapping[str, list[JournalEntry]]
) -> tuple[list[str], list[Unsourced]]:
    """The reply's ids that something supplied, and those that nothing did."""
    sourced, unsourced = [], []
    for name, named in islice({one.name: one for one in said.ids}.items(), MOST_IDS):
        entries = journal.ending_in(name) if named.is_ending else holding.get(name)
        if entries is None or (name.isalpha() and not (entries or said.is_introduced(named))):
            continue
        if name.isalpha() and entries:
            # A word in capitals is an id only where a result has it as a whole value.
            sourced += [name] if any(f'"{name}"' in one.text + one.args_text for one in entries) else []
        elif any(_supplies(entry, name) for entry in entries) or _is_respelt(name, journal):
            sourced.append(name)
        elif journal.turn >= 0:  # If the gate never heard the customer, they may have given it.
            failed = next((entry.tool for entry in entries if entry.tool), "")
            unsourced.append(Unsourced(name, _alike(name, journal), failed))
    return sourced, unsourced


def _supplies(entry: JournalEntry, name: str) -> bool:
    """An error that only echoes the agent's own argument supplies nothing."""
    if entry.author == "agent":
        return False
    if entry.outcome is CallOutcome.SUCCEEDED and not entry.text.startswith("Error"):
        return True
    return not has_whole(entry.args_text.lower(), name.lower())


def _is_respelt(name: str, journal: Journal) -> bool:
    """`AB-12 34` may be given as AB1234, the number 1042 as INV-1042, and a long hash by its start."""
    runs = [run for run in _RUN.findall(name.lower()) if run.isalnum()]
    longest = max(runs, key=len, default="")[-2:]
    spaced = r"[ _.()/-]{0,2}".join(re.escape(char) for char in "".join(runs))
    pattern = re.compile(spaced + ("" if re.fullmatch("[0-9a-f]{7,}", name) else r"(?![^\W_])"))
    for entry in journal.near(name.lower()):
        if longest in entry.searched and _supplies(entry, name) and pattern.search(entry.searched):
            return True
    number = _PREFIXED.fullmatch(name)
    bare = re.compile(rf"""(?:: ["']?|#){number[1]}(?![\w.-])""") if number else None
    return bool(number and bare and any(bare.search(one.text) for one in journal.holding(number[1])))


def _alike(name: str, journal: Journal) -> str:
    """An id with the same letters, and as many digits in the same places."""
    if name.isalpha():
        codes = (re.search(rf'"([A-Z]{{{len(name)}}})"', one.text) for one in journal.latest if one.tool)
        return next((code[1] for code in codes if code), "")
    if sum(map(str.isdigit, name)) < _LEAST_DIGITS and "_" not in name:
        return ""
    digits = r"\d+" if "_" in name else r"\d"
    form = re.sub(r"\d+" if "_" in name else r"\d", lambda _: digits, re.escape(name))
    pattern = re.compile(rf"(?<![\w.-]){form}(?![\w]|\.\d)")
    texts = (entry.text for entry in journal.latest if _supplies(entry, name))
    return next((found[0] for text in texts if (found := pattern.search(text))), "")


def check_ids(said: Statements, grounds: Grounds) -> Iterator[Judgement]:
    """One judgement for each id, at the first place where the reply states it."""
    sourced, unsourced = set(grounds.sourced), {one.name: one for one in grounds.unsourced}
    for named in said.ids:
        if named.name in sourced:
            sourced.remove(named.name)
            yield Judgement(Standing.CONFIRMED, named.start, named.end)
        elif (lack := unsourced.get(named.name)) and _is_stated(said, named, lack, grounds):
            del unsourced[named.name]
            yield Judgement(Standing.CONTRADICTED, named.start, named.end, _detail(lack))


def _is_stated(said: Statements, named: NamedId, lack: Unsourced, grounds: Grounds) -> bool:
    """A token that is neither called an id nor formed like a known one may be a name, such as H1N1."""
    is_in_an_act = any(act.start <= named.start < act.end and act.is_firm for act in said.acts)
    is_alike = bool(lack.like) and not named.name.isdecimal()
    if named.name.isalpha() and not is_alike:
        return False
    if "@" in named.name:
        return False  # An address in a statement of an act is held against that call.
    digits = sum(map(str.isdigit, named.name))
    if digits < 2 and re.fullmatch(r"[A-Za-z]+-?\d", named.name) and not lack.failed_call:
        return False  # A label that the reply gives its own choices, such as OPT-1.
    is_long = digits > _LEAST_DIGITS and not named.name.isdecimal()
    if not (said.is_introduced(named) or is_alike or lack.failed_call or (is_in_an_act and is_long)):
        return False
    if said.is_only_shown(named):
        return False
    if said.prose.has_mark(named.start, Mark.CODE):  # Code is an example, unless it is about real records.
        real = (one for one in said.ids if one.name in grounds.sourced)
        return said.is_introduced(named) and any(said.prose.has_mark(one.start, Mark.CODE) for one in real)
    return True


def _detail(lack: Unsourced) -> str:
    cause = f"no result, customer or instruction supplied {lack.name}"
    if lack.failed_call:
        return f"{cause}; it was only the agent's own argument to {lack.failed_call}, which did not succeed"
    return cause
