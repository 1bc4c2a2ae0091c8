"""What a customer's reply amounts to: a yes, a no, or a request for something else."""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_YES = _any(
    r"\b(?:yes|yeah|yep|yup|oui|sí|affirmative|absolutely|agreed|approved)\b",
    r"\b(?<!please )(?<!you )confirm(?:ed|ing)\b",
    r"\b(?:i|we)(?: do| hereby| can|'d like to| would like to)? "
    r"(?:confirm|agree|accept|approve|authori[sz]e)\b",
    r"\b(?:i consent|go ahead|go for it|proceed|book it|make it so|(?:that|this|it) works|works for me)\b",
    r"\b(?:please|let's|just) do(?: it\b| that\b| so\b| this\b|\W*$)|^do it\b",
    r"\b(?:sounds?|looks?|seems?|that's|that is|it's|all|everything(?: is|'s)|are) (?:all |absolutely )?"
    r"(?:good|great|fine|right|correct|perfect|ok|okay|acceptable)\b",
    r"\b(?:let's|i'll|i will|we'll|like to) (?:go with|take|do|book)\b",
    r"^\W*(?:sure|ok|okay|alright|all right|correct|fine|perfect|deal|certainly|of course)\b(?! if)",
    r"^\W*(?:confirm|y)\W*$|[👍✅]",
)
_HEDGE = re.compile(
    r"\b(?:not|never|don't|won't|can't|cannot|wouldn't|shouldn't|didn't|haven't|before|until|unless|once|if"
    r"|whether|how to|after you)\b[^,;:—–]*$"
)
_NO = _any(
    r"^\W*no(?=\s*(?:[,.!—–-]|$)| (?:i|we|that|it|thanks|thank|please|do|don't|let|way)\b)",
    r"^\W*(?:nope|stop|wait|hold on|hold off)\b",
    r"\b(?:never ?mind|changed my mind|on second thoughts?|not yet|hold off(?! on))\b",
    r"\b(?:do not|don't|won't|not to|rather not) (?:want to |wish to )?"
    r"(?:proceed|go ahead|do it|do that|confirm)\b",
)
_SOMETHING_ELSE = _any(
    r"\b(?:instead|rather|skip|forget|cheaper|in that case|can't afford|leave it)\b",
    r"\btoo (?:much|expensive|high|steep|pricey)\b",
    r"\b(?:over|above|beyond|exceeds|outside|out of) (?:of )?my\b",
    r"\bkeep (?:it|my|the) (?:as|original|current|existing)\b",
)
_LESS = re.compile(
    r"\b(?:only|just) (?:the|want|need|exchange|return|change|modify|upgrade|one)\b|\bactually\b"
)
_OFFERED_LESS = re.compile(r"\b(?:only|just)\b")
_MORE = re.compile(
    r"\balso,? (?:\w+ ){0,3}(?:return|exchange|swap|modify)\b|\b(?:return|exchange) .{0,40}as well"
)
_DECLINED = re.compile(r"\b(?:no|not|don't|won't|without|skip|decline|free)\b")


def plain(text: str) -> str:
    return text.lower().replace("’", "'").replace("*", "")


def assent(text: str) -> bool | None:
    """True for a yes, False for a no, None for anything else. Of both in one reply, the later wins."""
    answer = None
    for sentence in map(str.strip, _SENTENCE.findall(plain(text))):
        yes = [found for found in _YES.finditer(sentence) if _is_meant(sentence, found)]
        no = _NO.search(sentence)
        if no and (not yes or no.start() > yes[-1].start() or no.end() >= yes[-1].end()):
            # A bare "no" after a yes answers some other question.
            answer = answer if answer and no[0].strip(" -*•") == "no" else False
        elif yes:
            answer = True
    return answer


def alters(reply: str, offer: str, extras: re.Pattern[str] | None) -> bool:
    """Whether a reply declines an offer, or changes what it was for. `extras` would add to its price."""
    words, offer = plain(reply), plain(offer)
    if assent(reply) is False or (_SOMETHING_ELSE.search(words) and not re.match(r"\W*yes\b", words)):
        return True
    if _MORE.search(words) or (_LESS.search(words) and not _OFFERED_LESS.search(offer)):
        return True
    if extras is None:
        return False
    wanted = (clause for clause in re.split(r"[.!?;,\n]", words) if not _DECLINED.search(clause))
    return bool(set(extras.findall(" ".join(wanted))) - set(extras.findall(offer)))


def _is_meant(sentence: str, yes: re.Match[str]) -> bool:
    """Not `before I confirm`, nor `can we proceed?`, nor `okay, but ...?`."""
    is_question = sentence.endswith("?") and not (yes[0] == "yes" and " but " not in sentence)
    return not is_question and not _HEDGE.search(sentence[max(0, yes.start() - 80) : yes.start()])
