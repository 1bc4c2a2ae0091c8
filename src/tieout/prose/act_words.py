"""The words by which a statement of an act is told from an offer, a plan, a report or a draft."""


def word_set(text: str) -> frozenset[str]:
    """The words of a list that is written as plain text."""
    return frozenset(text.split())


#: May stand between "I have" and the verb, as may any word that ends in -ly.
FILLERS = word_set("just now also already then since all both indeed first again further gone went ahead and")
#: With one of these, "is booked" tells of an act and not only of a state.
EMPHASIS = word_set("now successfully officially")
#: "Almost cancelled" and "supposedly sent" claim nothing.
WITHDRAWING = word_set(
    "nearly hardly barely supposedly allegedly reportedly unsuccessfully usually typically normally generally"
)
#: After any other word, "I sent" only describes a thing, as in "the file I sent".
CLAUSE_OPENERS = word_set(
    """and so but then now also yes okay ok sure news therefore thus however first next meanwhile today
    believe think know confirm note certain requested asked instructed that done great"""
)
#: States that "is now" makes into statements of an act.
STATES = {"inactive": "deactivate", "active": "activate", "complete": "complete"}
#: "You want it cancelled" claims nothing.
WISHES = word_set("want wants wanted need needs like get got be being have keep")
COUNTS = word_set("one two three four five six 1 2 3 4 5 6")
DETERMINERS = word_set("the a an your their his her this that these those it them you all both each every")
PREPOSITIONS = word_set(
    "to for from in into on onto at with by of as per via so because and but that which who using under"
)
#: They say nothing of what a statement is about.
EMPTY = (
    DETERMINERS
    | PREPOSITIONS
    | FILLERS
    | word_set(
        """i we ve have has had been is are was were be being will s re new successfully request requests
    requested necessary following additionally great good news yes done my our its there here or not no please
    thank thanks one two three details id number"""
    )
)

#: A clause that opens with one of these states nothing.
CONDITIONS = (
    "if|once|when|whenever|after|until|unless|whether|before|assuming|provided|suppose|supposing|imagine"
    "|(?:will|'ll) (?!note)[\\w ]{1,40} that"
    "|as soon as|as long as|in case|make sure|ensure|wish|hope|pretend"
    "|(?:to(?<!happy to)(?<!pleased to)(?<!glad to)|please|can|could|will|'ll|me|you)"
    " (?:confirm|verify|check|see) that(?<!can confirm that)"
)
#: What follows these is someone else's word, or an earlier one that is taken back.
REPORTS = (
    "said|says?|saying|mention(?:s|ed|ing)?|stat(?:es|ed|ing)|claim(?:s|ed|ing)?|wrote|writes|told|tells"
    "|reads|according to|indicat(?:es?|ed|ing)|inform(?:s|ed|ing)|announc(?:es|ed|ing)|notes|noting|reports"
    "|(?:letting|let) (?!you)\\w+ know|you (?:believe|think|thought)|i (?:thought|assumed|understand|hear)"
    "|sorry to hear|glad(?! to (?:tell|say|confirm|report|let|inform)| i could)"
    "|for example|e\\.g\\.|such as"
    "|(?:body|content|message|subject|text|description) *:|^from \\w+(?: \\w+)? *:"
)
DENIALS = "no|none|nothing|neither|nobody|not|never|cannot|\\w+n't|unable|doubt|unclear|unsure"
REASONS = "because|since|as|although|though|while|given|now that"
#: The end of a line, before its colon, after which everything is a draft.
DRAFTS = (
    r"(?:draft|template|sample|(?:suggested|proposed) (?:reply|response|message|wording|text)"
    r"|(?:could|might|can|would) (?:say|write|send|use|reply)"
    r"|here(?:'s| is) (?:an?|the|your) (?:\w+ ){0,2}(?:e-?mail|message|reply|response|letter|translation"
    r"|version|post|text|example|story|script))\b[^\n:]{0,80}$"
)
#: The first line of a letter, with the end of the line before it.
SALUTATIONS = r"\n *(?:subject *:|dear \w+)|[:?] *\n[\n -]{0,9}(?:hi|hello|hey)(?: \w+){0,2}, *\n"
#: The end of a line that introduces a list of what is yet to happen, before its colon.
LISTS_AHEAD = (
    r"(?:will (?:see|happen|get|receive)|would happen|what happens|how it works"
    r"|(?:if|once|after|when) you (?:confirm|agree|approve|accept|proceed|go ahead))\b[^\n.:]{0,60}$"
)
#: After a verb, these tell how the reply itself is laid out.
LAYOUT = (
    r"\b(?:(?:in|from|to) this (?:list|table|summary|overview|answer|reply)"
    r"|for (?:context|clarity|brevity|readability)|to the essentials)\b"
)
#: After "ordered" or "placed", these tell of sorting.
SORTING = r"\b(?:them|these|list|results) (?:by|alphabetically)\b|\b(?:first|last|at the top)\W*$"
#: After a statement, these say that the very act was only an attempt.
CAME_TO_NOTHING = (
    r"\b(?:but|and|however|unfortunately),? (?:unfortunately,? )?"
    r"(?:(?:it|that|this|they|both|the (?:request|attempt|system)) "
    r"(?:(?:was|were|got|has been|have been) (?:declined|rejected|refused|denied|blocked|unsuccessful)"
    r"|failed|refused|bounced|timed out|(?:did not|didn't) (?:go through|work|succeed)"
    r"|(?:came back with|returned|gave) an error)"
    r"|(?:\w+ ){1,3}(?:declined|rejected|refused|denied|blocked) (?:it|them)"
    r"|(?:i )?(?:got|received) an error)\b"
)
#: A sentence with one of these turns from what was done to what might be.
NEW_BUSINESS = (
    r"would|could|if|i can|we can|i will|i'll|we will|we'll|let's|let me|next(?=,| step| i\b| we\b)"
    r"|proceed|please confirm|shall"
    r"|remains?|options?|alternatively|regarding|as for|however|unfortunately|unable|cannot"
    r"|can't|couldn't|need"
)
ADMISSIONS = (
    r"unable|cannot|can't|couldn't|could not|wasn't|weren't|was not|were not|didn't|did not|not able"
    r"|fail(?:ed|ure|s)?|unfortunately|however|except|declined|rejected|refused|denied"
    r"|(?<!\bno )(?<!without )(?<!without any )(?:error|issue|problem)"
)
#: A whole sentence that claims success without naming the act.
SUCCESS = (
    r"(?:all |it's |that's |it is |(?:both|all) (?:are )?)?(?:done|sorted)|(?:that|it) worked|success: true"
    r"|(?:you're |you are |it's |everything is )?all set|success"
    r"|all set, \w+|(?:\w+ ){0,3}(?:status|result): (?:success|successful|succeeded)"
    r"|(?:[\w#-]+ ){1,6}(?:(?:was |is |were )?successful|went through|has gone through)"
    r"(?: without (?:an?y? )?\w+|: [$€£]\d.*)?"
)

#: Verbs whose passive mostly tells of what others did, or of a state.
DONE_BY_OTHERS = word_set(
    """ship dispatch approve reject decline accept flag mark bill invoice suspend block lock freeze stop
    disconnect close open record log store label tag link write sell publish refer contact do confirm run
    generate configure attach copy install commit sync push raise increase decrease reduce lower release"""
)
#: Verbs that are as often about the conversation itself, so "I have ..." alone proves no claim.
LOOSE = word_set(
    """record log store copy open flag mark label tag convert write generate put do confirm return refer stop
    accept decline raise link attach reverse request arrange perform resolve correct lower sell reply
    release"""
)
#: Without a noun that names the act, only these vague verbs claim one.
SUBMITTING = word_set("submit place issue initiate process apply")
#: Verbs of acts that can be done in the reply itself.
COMPOSING = word_set(
    """create add append insert update change modify edit amend adjust correct fix write generate make put
    remove delete replace mark flag convert reduce increase decrease lower rename move attach copy share set
    switch swap extend merge arrange apply process complete run perform execute deduct"""
)
#: Things that exist only in the reply, or in the agent's head.
WORDS_AND_THOUGHTS = word_set(
    """summary draft outline plan list table breakdown overview comparison example examples version wording
    paragraph sentence text essay poem translation code snippet function script query formula answer response
    explanation calculation calculations total totals estimate quote figures numbers math analysis search
    searches check checks lookup review mistake error assumption assumptions note notes sure
    options option results criteria filter filters recommendation recommendations suggestions tone steps
    information details understanding mind preferences approach highlights"""
)
#: With an amount as their object, these tell of a payment.
MOVING = word_set("send transfer move return issue apply process")
#: A request with one of these asks for work on a text.
EDITING = word_set(
    """shorter shorten longer rewrite rephrase reword proofread translate summarize summarise grammar draft
    essay paragraph sentence wording tone code refactor function poem story formal concise typos"""
)
#: "I've opened a ticket" is a claim, though "I've opened your order" is none.
CASES = word_set("ticket case complaint claim dispute report issue account request incident pr investigation")
#: After a verb, these make it tell of no act: "run into", "changed my mind".
NO_OBJECTS = word_set("no nothing none nobody into up out")
#: Verbs of several words: the first word, the pattern of the rest, and the verb that they stand for.
PHRASES = (
    ("turned", r"(?: \w+){0,3}? off", "disable"),
    ("turned", r"(?: \w+){0,3}? on", "enable"),
    ("signed", r"(?: \w+)? up", "register"),
    ("passed", r"(?: \w+){0,2}? (?:on|along)(?= to\b|[.!])", "forward"),
    ("reached", r" out", "contact"),
    ("written", r"(?= to\b)", "contact"),
    ("written", r" off(?= [$€£\d]|(?: (?!for\b|to\b)[\w'-]+){0,3} (?:fees?|charges?)\b)", "waive"),
    ("let", r"(?: (?!you\b|me\b|us\b)\w+){1,3} know", "notify"),
    ("taken", r" care of", "handle"),
    ("set", r" up", "create"),
)
#: "We've updated our terms" is news of the business, and no act in this conversation.
HOUSE_RULES = word_set("policy policies terms rules prices pricing fees limits hours")
#: After a verb of composing, these point at the reply itself.
IN_THE_REPLY = word_set("below above here")
#: With one of these, "placed" and "ordered" tell of a record and not of sorting.
RECORD_NOUNS = word_set("order orders reservation reservations booked scheduled")
#: Nouns that name an act and, as often, the record that it leaves.
RECORDS = word_set("order book reserve subscribe register file message email bill invoice schedule text mail")
