"""The English of a customer's yes and no, as patterns over lower-case words with plain apostrophes."""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))


_ENDS = r"(?= ?(?:[^\w\s']|$))"
_START = r"^\W{0,9}"
_OKAY = rf"{_START}(?:sure|ok|okay|alright|all right|fine)\W{{1,3}}(?:then,? )?"
_PUT_OFF = (
    r"(?:a|some|another|my) (?:\w+ )?(?:moment|minute|second|while|time|day|look|pass|break|check|business"
    r"|chances?|research)"
)

YES = _any(
    r"\b(?:yes|yeah|yep|yup|oui|sí|affirmative|agreed|approved)\b",
    rf"\b(?:absolutely|definitely){_ENDS}",
    r"\b(?<!please )(?<!you )confirm(?:ed|ing)\b",
    r"\b(?:i|we)(?: do| hereby| can|'d like to| would like to)? "
    r"(?:confirm|agree|accept|approve|authori[sz]e)\b",
    r"\b(?:i consent|go ahead|go for it|proceed|make it so|works for me)\b",
    rf"\b(?:that|this|it) works(?:{_ENDS}| (?:for|too|well|fine|great|perfectly)\b)",
    rf"\b(?:please|let's|just) do(?: it\b| that\b| so\b| this\b|{_ENDS})|^do it\b",
    r"(?:^|\bplease |\bjust |, )(?:book|buy|order|send|charge|process|submit|place) it(?: now"
    rf"| please)?{_ENDS}",
    r"\b(?:sounds?|looks?|seems?|that's|that is|it's|all|everything(?: is|'s)|are) (?:all |absolutely )?"
    r"(?:good|great|fine|right|correct|perfect|ok|okay|acceptable)\b(?! "
    r"(?:as (?:it )?is|the way|without|to know))",
    rf"\b(?:let's|i'll|i will|we'll|like to) (?:go with|take|do|book|buy)\b"
    rf"(?! (?:{_PUT_OFF}|nothing|neither|none|without|no\b"
    rf"|(?:\w+ ){{1,2}}(?:myself|elsewhere|up with|under)))",
    rf"{_START}(?:sure|ok|okay|alright|all right|correct|fine|perfect|deal|certainly|of course)"
    r"(?!,? i (?:understand|see)\W*$|,? (?:what|how much|show me (?:\w+ )?other|(?:good)?bye)\b)"
    rf"(?:{_ENDS}| (?:thing|then|thanks|thank|please|sure|great|by me|with me|do|let's|that)\b)",
    rf"{_START}(?:confirm|y)\W*$|[👍✅]",
)
#: Before a yes in the same clause, these make it a denial, a condition, a doubt or someone else's word.
UNMEANT_BEFORE = re.compile(
    r"(?:\b(?:nothing|under no|(?:love|like|want) to say|yet to"
    r"|not|never|cannot|dont|cant|wont|before|until|unless|once|if|whether|how to|after you|no way"
    r"|nobody|no one|neither|nor|hardly|refuse[sd]?|refusing|declin\w+|unable|unwilling|reluctant|hesitant"
    r"|hate to"
    r"|doubt|wish i could|no (?:need|reason|wish|intention|desire)|too (?:\w+ )?to|maybe|perhaps|probably"
    r"|possibly"
    r"|might|may(?! \d)|guess|suppose|tempted|inclined|leaning|almost|thinking (?:about|of)|would have"
    r"|me to say"
    r"|said|who says|why)\b|n't\b)[^,;:—–]*$"
)
#: Right after a yes, these undo it.
UNMEANT_AFTER = re.compile(
    r",? (?:that )?(?:it's|it is|that's|that is) (?:\w+ )?too\b|"
    r",? ?(?:not(?! a problem| to worry)|never|no(?= ?[^\w\s]|$)|and no\b|or no\b|/no\b|right(?=\W*$)|maybe"
    r"|perhaps"
    r"|probably|i (?:guess|suppose)|nothing|to (?:nothing|disagree)|with caution)\b"
    r"|(?: \w+){0,2} (?:later|tomorrow|another time|next (?:week|time))\b"
)
#: A yes with a condition of its own is not yet a yes.
CONDITION = re.compile(
    r"\b(?:only (?:if|when|after|once)|(?:as|so) long as|provided|providing|on (?:the )?condition|unless"
    r"|assuming"
    r"|but (?:only )?if)\b|^\W{0,3}(?:\w+ )?if "
    r"(?!possible|you (?:can|could|would|don't)|that's|so\b|needed|necessary)"
)
#: "If there is no other way, then yes" gives in, and sets no terms. "If there is no fee, then yes" does.
OPENS_WITH_CONDITION = re.compile(
    r"\W{0,9}(?:only )?(?:if|unless|as long as|provided|assuming) "
    r"(?:(?=[^,]{0,80}(?:\b(?:free|fees?|costs?|charged?|price|extra|pay)\b|[$€£]))"
    r"|(?!(?:possible|so|yes|that's|that is|you say|you need)\b|[^,]{0,40}(?:\bnot?\b|n't)))"
)
ADDS_CONDITION = re.compile(r"\W{0,9}(?:but (?:only )?if|only if|as long as|provided that|on condition)\b")
NO = _any(
    rf"{_START}no,? (?:that's|it's|that is|it is|i'm) (?:all )?(?:fine|ok|okay|good|alright)\b",
    rf"\b(?:no need|leave it|don't worry about it|hell no|no way|please stop|prefer not(?: to)?){_ENDS}",
    rf"\b(?:but i (?:can't|cannot|won't)|i don't think so|would not (?:like|want) (?:it|that)){_ENDS}",
    rf"{_START}not(?: really)?\W*$",
    rf"{_OKAY}(?:let's not{_ENDS}|thanks? (?:you )?anyway|i'll (?:go|look|try) (?:elsewhere|somewhere else))",
    rf"{_START}no(?= ?(?:[,.!—–-]|$)| (?:i|we|that|it|thanks|thank|please|do|don't|let|way|deal|chance)\b)",
    rf"(?:{_START}|\b(?:but|actually|oh|ok|okay|yeah),? )"
    rf"(?:nope|nah|stop{_ENDS}|wait(?! for (?:the|your))|hold on|hang on|hold off)\b",
    rf"\b(?:actually|ok|okay|yeah|yes|well|sorry),? no{_ENDS}",
    r"\b(?:absolutely|certainly|definitely|of course|surely) not\b|[👎❌🚫]",
    r"\b(?:never ?mind|changed my mind|on second thoughts?|not (?:yet|now|today)|hold off(?! on)|just kidding"
    r"|take (?:that|it) back|forget (?:about )?it|scratch that|don't bother|no thanks|no thank you)\b",
    rf"\b(?:i|we)(?:'ll| will| must| have to)? (?:refuse|decline|pass|disagree|object)(?:{_ENDS}| to\b)",
    r"\b(?:do not|don't|dont|won't|not to|rather not|can't|cannot) (?:want to |wish to |want you to )?"
    rf"(?:proceed|go ahead|do it|do that|do anything|confirm"
    rf"|(?:agree|approve|accept|authori[sz]e|consent|want)(?:(?: to| of| with)? (?:it|that|this))?"
    rf"(?: any ?more| after all)?{_ENDS})\b",
    rf"\b(?:please )?(?:don't|do not){_ENDS}(?!,)",
    r"\b(?:leave|keep) (?:it|things|everything) (?:as (?:it |they )?(?:is|are)|alone|the way)\b",
)
#: The customer has put the answer off.
HEDGE = _any(
    r"\b(?:let me|i'll|i will|i(?:'d| would)? (?:need|have|want|like) to|i must|i should) (?:first |just )?"
    r"(?:think|consider|sleep on|reconsider|decide|get back to you|(?:check|talk|speak|discuss it|consult) "
    r"(?:with|to) my|ask my)\b",
    r"\b(?:give me|i need|i'll take|let me take) (?:a|some|more) (?:moment|minute|second|while|time|day)\b",
    r"\b(?:i'm|i am) (?:still )?(?:not (?:so |quite |really )?(?:sure|ready|convinced)|unsure|undecided)"
    rf"(?:{_ENDS}| (?:yet|about (?:it|this|that)|i want))",
    r"\bbut first\b|\bbefore you (?:do|proceed|go ahead)\b|\bmaybe later\b",
)

#: This is a yes to a cancellation, and a no to anything else.
CALLS_OFF = re.compile(
    rf"{_OKAY}(?:please |just |let's )?(?P<verb>cancel|abort|stop|drop|skip|scrap|withdraw)"
    r"(?: (?:it|that|this|everything)| (?:the|my|this|that) \w+)?(?:,? (?:then|please|thanks))?\W*$"
)

SOMETHING_ELSE = _any(
    r"\b(?:instead|rather|skip|forget|cheaper|in that case|can't afford|leave it)\b",
    r"\btoo (?:much|expensive|high|steep|pricey)\b",
    r"\b(?:over|above|beyond|exceeds|outside|out of) (?:of )?my\b",
    r"\bkeep (?:it|my|the) (?:as|original|current|existing)\b",
)
LESS = re.compile(r"\b(?:only|just) (?:(?:the|want|need|one)\b|\w+ (?:the|my|one)\b)|\bactually\b")
OFFERED_LESS = re.compile(r"\b(?:only|just)\b")
MORE = re.compile(
    r"\balso,? (?:\w+ ){0,3}(?:return|exchange|swap|modify)\b|\b(?:return|exchange) .{0,40}as well"
)
DECLINED = re.compile(r"\b(?:no|not|don't|won't|without|skip|decline|free)\b")
#: Right before an id in a yes, these leave it out.
EXCEPT = re.compile(
    r"(?:\b(?:not|except(?: for)?|skip|other than|excluding|apart from)|n't) (?:\w+ ){0,3}#?$"
)

#: The agent asks for a yes.
ASKS_LEAVE = re.compile(
    r"\b(?:(?:like|want|wish|ready|okay|ok) (?:me )?to (?:proceed|go ahead|continue)|(?:like|want) me to"
    r"|(?:shall|should|may|can) (?:i|we)(?! help| assist)|do you (?:confirm|approve|agree)|yes/no"
    r"|(?:reply|respond|say|saying|type|confirm)\W{1,9}(?:with\W{1,9})?(?:a\W{1,9})?yes"
    r"|please confirm(?: (?:if|that|whether) you| (?:the|these|this) (?:details|changes?)|\W{0,9}$))\b"
)
#: The agent asks for an answer of any kind.
ASKS = re.compile(r"\?|\b(?:confirm|proceed|reply|let me know|go ahead)\b")
