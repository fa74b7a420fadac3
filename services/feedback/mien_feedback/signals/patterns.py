"""Matches how people say, in English, what they made of a reply.

Most patterns start a clause. Those that are `BARE` don't name the agent or its reply. After a
question from the agent they may well be its answer: "What was wrong with the jeans?" "Too long."
"""

import re

_LEAD_IN = r"(?:(?:ok|okay|oh|ah|wow|hmm+|um|uh|ugh|well|no|nope|sorry|but|and|now|please) )*"
_NAMED_REPLY = r"(?:your|that|this) (?:answer|reply|replie|response|explanation|code)s?"
_IT = r"(?:that|this|it)"
_IS = r"(?:'?s| is| was| are)"
_ASKING = r"(?:(?:can|could|would|will) you )?(?:please )?"
_ALONE = r"(?= *(?:[.,!;]|please|$))"
_TOO = r"(?:way |much |far |a bit |a little |still )?too"


def _clause_starting(*phrasings: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|[.,!?;:\n] *){_LEAD_IN}(?:{'|'.join(phrasings)})(?!\w)")


def _faults_of(subject: str) -> tuple[str, ...]:
    return (
        rf"{subject}{_IS} (?:still |just |completely |totally |all )?"
        rf"(?:wrong|incorrect|false|nonsense|useless|unhelpful){_ALONE}",
        rf"{subject}(?:{_IS} not| isn'?t| wasn'?t) (?:quite |really |at all )?"
        r"(?:right|correct|true|accurate|helpful)",
        rf"{subject} (?:still )?(?:doesn'?t|didn'?t|does not|did not) (?:work|help|compile|answer)",
    )


REPEAT = _clause_starting(
    r"(?:as|like) i (?:already |just )?(?:said|asked)(?= *[,:])",
    r"i (?:already|just) (?:asked|told) you",
    r"i'll ask (?:you )?(?:again|one more time)",
    r"you (?:still )?(?:didn'?t|did not|haven'?t|have not|never) answer(?:ed)?",
    r"(?:just )?answer (?:my|the) question",
)

CORRECTION = _clause_starting(
    *_faults_of(_NAMED_REPLY),
    rf"(?:{_IT}(?:{_IS} not| isn'?t)|not) what i (?:asked|meant|said)",
    r"(?:that|this) (?:makes no|doesn'?t make(?: any)?) sense",
    r"you(?:'re| are) (?:wrong|mistaken|not making (?:any )?sense|repeating yourself)",
    r"you(?:'ve| have)? (?:misunderstood|made a mistake|got (?:it|that) wrong|made that up)",
    r"you (?:already|just) said that",
    r"no+[,.!]* i (?:meant|mean|said|asked)",
    r"i (?:didn'?t|did not|never) (?:ask for|ask about|say) that",
    r"thanks for nothing|👎",
)
BARE_CORRECTION = _clause_starting(
    *_faults_of(_IT),
    rf"(?:still )?(?:wrong(?: answer)?|incorrect|nonsense|useless|not (?:right|helpful)){_ALONE}",
    rf"(?:{_IT}{_IS} not|not) what i (?:wanted|need)",
    rf"(?:still )?(?:doesn'?t|didn'?t) (?:work|help|compile){_ALONE}",
    r"(?:still (?:broken|failing|not working|the same error)|(?:i get the )?same error)",
    r"^(?:no+|nope|actually)[,.!]+ *(?:it|that|they)(?:'s|'re| is| are| was)",
)
SINCE_FIXED = re.compile(r"\b(?:at first|(?:works|does|working|fixed|fine) now|now it works)\b")

_EXCESSES = {
    "too_long": "long|wordy|verbose",
    "too_short": "short|brief|terse",
    "too_formal": "formal|stiff",
    "too_casual": "casual|informal",
    "too_vague": "vague",
}
_REQUESTS = {
    "too_long": rf"{_ASKING}(?:be (?:more )?(?:brief|briefer|concise)|keep it (?:short|brief))"
    r"|shorter (?:answers|replies)|tl;?dr|get to the point",
    "too_formal": r"be less formal",
    "too_casual": r"be more formal",
    "too_vague": r"be more direct",
    "too_silly": r"no (?:more )?jokes|stop (?:joking|with the jokes)",
    "too_many_questions": r"stop asking (?:me )?(?:so many )?questions",
}
TAG_PATTERNS = [
    *((tag, _clause_starting(request)) for tag, request in _REQUESTS.items()),
    *(
        (
            tag,
            _clause_starting(rf"(?:(?:{_NAMED_REPLY}{_IS}|you're) {_TOO}|don'?t be so) (?:{how})"),
        )
        for tag, how in _EXCESSES.items()
    ),
]
BARE_TAG_PATTERNS = [
    ("too_long", _clause_starting(rf"shorter{_ALONE}")),
    *((tag, _clause_starting(rf"{_TOO} (?:{how}){_ALONE}")) for tag, how in _EXCESSES.items()),
]
NOTHING_ELSE = re.compile(r"(?:\W|please|thanks|thank you)*")

REFINEMENT = _clause_starting(
    rf"{_ASKING}make (?:{_IT}|them) (?:a bit |a little |much )?(?:more|less|\w+er)",
    rf"{_ASKING}(?:rewrite|rephrase|reword|shorten|simplify|redo|clarify) {_IT}",
    rf"{_ASKING}(?:be more (?:specific|precise|clear)|try again)",
    rf"{_ASKING}(?:say|explain|put) {_IT} (?:again|differently|more simply|another way)",
    rf"(?:what do you mean|i don'?t (?:understand|get it|follow))(?:\?|{_ALONE})",
)
BARE_REFINEMENT = _clause_starting(
    rf"thanks, but {_IT}{_IS} {_TOO} (?:{'|'.join(_EXCESSES.values())}){_ALONE}",
    rf"(?:(?:{_IT}{_IS} )?{_TOO} (?:complicated|complex|technical|generic)|simpler|longer){_ALONE}",
)

SATISFIED = _clause_starting(
    r"(?:thanks|thank you)(?! to\b| for asking)|thx|ty|many thanks|much appreciated|👍|🙏",
    rf"(?:{_IT}|{_NAMED_REPLY}){_IS} (?:really |very |so |super )?"
    r"(?:helpful|perfect|just what|exactly what)",
    rf"{_IT} (?:really )?(?:worked|helps|helped|did the trick|(?:did|fixed|solved) it)",
    rf"(?:{_IT} works|(?:that )?makes sense|very helpful)(?: now| perfectly)?{_ALONE}",
    r"(?:great|good|nice|excellent) (?:answer|explanation)",
)
BARE_SATISFIED = re.compile(
    # With a statement after it, it is as often sarcasm: "Great, now nothing compiles."
    rf"^{_LEAD_IN}(?:that's )?(?:perfect|great|awesome|excellent|brilliant|exactly|got it|love it)"
    r"(?:\W*$|[.,!]+[^.!]*\?$)"
)
RESERVATION = re.compile(
    r"\b(?:but|however|though|anyway|i guess|no,? thanks?|not|nothing|never|\w+n't|still|error"
    r"|broken?|fail\w*|worse|terrible|awful|give up|cancel\w*|idiot|stupid|useless)\b"
)
AMBIVALENT = _clause_starting(
    rf"(?:hmm+|meh|i guess(?: so)?|i suppose|if you say so|not sure|sort of|kind of){_ALONE}"
)

CHANGE_OF_SUBJECT = _clause_starting(
    r"(?:on )?(?:an?(?:other| different| unrelated| separate)) (?:note|topic|subject)",
    r"(?:new|different|unrelated|separate|next) (?:question|topic)",
    r"moving on|changing (?:the )?(?:subject|topic)|let'?s talk about something else",
)
REQUEST = re.compile(
    rf"{_LEAD_IN}(?:what|who|where|when|why|how|which|(?:can|could) you|write|explain|tell me)\b"
)
REFERS_BACK = re.compile(
    r"^(?:and|but|so|then)\b|\b(?:what|how) about\b|\b(?:it|its|that|this|these|those|they|them"
    r"|their|he|she|him|her|his|there|one|more|else|other|another|also|next|example|instead)\b"
)
ASKS_FOR_MORE = re.compile(r"\b(?:more|another|next|continue|go on|keep going)\b")

# This matches the agent's closing question, if it invites a verdict or is only politeness.
CLOSING_OFFER = re.compile(
    r"\b(?:(?:does|did) (?:that|this|it) (?:help|work|make sense|answer)|anything else"
    r"|would you like|(?:do you )?want me to|any (?:other |more )?questions)\b"
)
