"""The built-in way to class a follow-up: English phrasings, and the words that it shares.

It would rather say nothing than be wrong. Most messages just carry a conversation on, and a
system that takes those for complaints ends up punishing the replies that people liked.
"""

import re
from typing import Literal

from mien_feedback.turns.words import content_words, plain

FollowUp = Literal["satisfied", "new_topic", "refinement", "correction", "repeat", "unclear"]

_OPENING = 240
"""A reaction to the reply comes first. What is further on is the user's own material."""
_LEAD_IN = r"(?:(?:ok|okay|oh|ah|wow|hmm+|um|uh|ugh|well|no|nope|sorry|but|and|now|please) )*"
_THE_REPLY = r"(?:that|this|it|(?:your|that|this) (?:answer|reply|response|explanation|code))"
_IS = r"(?:'?s| is| was)"
_ASKING = r"(?:(?:can|could|would|will) you )?(?:please )?"


def _clause_starting(*phrasings: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|[.,!?;:\n] *){_LEAD_IN}(?:{'|'.join(phrasings)})(?!\w)")


_ALONE = r"(?= *(?:[.,!;]|please|$))"

_REPEAT = _clause_starting(
    r"(?:as|like) i (?:already |just )?(?:said|asked)(?= *[,:])",
    r"i (?:already|just) (?:asked|told) you",
    r"i'll ask (?:you )?(?:again|one more time)",
    r"you (?:still )?(?:didn'?t|did not|haven'?t|have not|never) answer(?:ed)?",
    r"(?:just )?answer (?:my|the) question",
)
_CORRECTION = _clause_starting(
    rf"(?:{_THE_REPLY}{_IS} )?(?:still |just |completely |totally |all )?"
    rf"(?:wrong|incorrect|false|nonsense|useless|unhelpful){_ALONE}",
    rf"{_THE_REPLY}(?:{_IS} not| isn'?t| wasn'?t) (?:quite |really |at all )?"
    r"(?:right|correct|true|accurate|helpful)",
    rf"(?:{_THE_REPLY}(?:{_IS} not| isn'?t)|not) what i (?:asked|meant|said|wanted|need)",
    rf"not (?:right|correct|true|helpful){_ALONE}",
    rf"(?:{_THE_REPLY} )?(?:still )?(?:doesn'?t|didn'?t|does not|did not) "
    r"(?:work|help|compile|make (?:any )?sense|answer)",
    rf"{_THE_REPLY} makes no sense",
    r"you(?:'re| are) (?:wrong|mistaken|not making (?:any )?sense|repeating yourself)",
    r"you(?:'ve| have)? (?:misunderstood|made a mistake|got (?:it|that) wrong|made that up)",
    r"you (?:already|just) said that",
    r"no+[,.!]* i (?:meant|mean|said|asked)",
    r"i (?:didn'?t|did not|never) (?:ask for|ask about|say) that",
    r"wrong answer|thanks for nothing|👎",
)
# A bare "no" may well be the answer to a question that the reply asked.
_CONTRADICTION = re.compile(
    r"(?:no+|nope|actually)[,.!]+ *(?:it|that|they)(?:'s|'re| is| are| was)"
)

_TOO = rf"(?:{_THE_REPLY}{_IS} )?(?:way |much |far |a bit |a little |still )?too"
_WISHES = {
    "too_long": _clause_starting(
        rf"{_TOO} (?:long|wordy|verbose|much text){_ALONE}",
        rf"{_ASKING}(?:be (?:more )?(?:brief|briefer|concise)|keep it (?:short|shorter|brief))",
        rf"shorter(?: answers| replies)?{_ALONE}|tl;?dr|get to the point",
    ),
    "too_short": _clause_starting(rf"{_TOO} (?:short|brief|terse){_ALONE}"),
    "too_formal": _clause_starting(rf"{_TOO} (?:formal|stiff){_ALONE}", r"be less formal"),
    "too_casual": _clause_starting(rf"{_TOO} (?:casual|informal){_ALONE}", r"be more formal"),
    "too_vague": _clause_starting(rf"{_TOO} vague{_ALONE}", r"be more direct"),
    "too_silly": _clause_starting(r"no (?:more )?jokes|stop (?:joking|with the jokes)"),
    "too_many_questions": _clause_starting(r"stop asking (?:me )?(?:so many )?questions"),
}
_REFINEMENT = _clause_starting(
    rf"{_ASKING}make (?:it|that|this|them) (?:a bit |a little |much )?(?:more|less|\w+er)",
    rf"{_ASKING}(?:rewrite|rephrase|reword|shorten|simplify|redo|clarify) (?:it|that|this)",
    rf"{_ASKING}(?:be more (?:specific|precise|clear)|try again)",
    rf"{_ASKING}(?:say|explain|put) (?:it|that|this) (?:again|differently|more simply|another way)",
    rf"{_TOO} (?:complicated|complex|technical|generic){_ALONE}",
    rf"(?:simpler|longer|what do you mean|i don'?t (?:understand|get it|follow))(?:\?|{_ALONE})",
)
_SATISFIED = _clause_starting(
    r"thanks(?! to\b)|thank you|thx|ty|many thanks|much appreciated|👍|🙏",
    rf"(?:perfect|great|awesome|excellent|brilliant|wonderful|exactly|got it|love it){_ALONE}",
    rf"{_THE_REPLY}{_IS} (?:really |very |so |super )?(?:helpful|perfect|just what|exactly what)",
    r"(?:that|this|it) (?:really )?(?:worked|helps|helped|did the trick|(?:did|fixed|solved) it)",
    rf"(?:(?:that|this|it) works|(?:that )?makes sense|very helpful)(?: now| perfectly)?{_ALONE}",
    r"(?:great|good|nice|excellent) (?:answer|explanation|job|work)",
)
_RESERVATION = re.compile(r"\b(?:but|however|though|anyway|i guess|no,? thanks?|not really)\b")
_AMBIVALENT = _clause_starting(
    rf"(?:hmm+|meh|i guess(?: so)?|i suppose|if you say so|not sure|sort of|kind of){_ALONE}"
)

_CHANGE_OF_SUBJECT = _clause_starting(
    r"(?:on )?(?:an?(?:other| different| unrelated| separate)) (?:note|topic|subject)",
    r"(?:new|different|unrelated|separate|next) (?:question|topic)",
    r"moving on|changing (?:the )?(?:subject|topic)|let'?s talk about something else",
)
_REQUEST = re.compile(
    rf"{_LEAD_IN}(?:what|who|where|when|why|how|which|(?:can|could) you|write|explain|tell me)\b"
)
_REFERS_BACK = re.compile(
    r"^(?:and|but|so|then)\b|\b(?:what|how) about\b|\b(?:it|its|that|this|these|those|they|them"
    r"|their|he|she|him|her|his|there|one|more|else|other|another|also|next|example|instead)\b"
)
_ASKS_FOR_MORE = re.compile(r"\b(?:more|another|next|continue|go on|keep going)\b")
_FUNCTION_WORDS = {"what", "who", "where", "when", "why", "how", "which", "write", "explain"}


def class_of(prompt: str, reply: str, follow_up: str) -> FollowUp:
    opening = _opening_of(follow_up)
    if _REPEAT.search(opening) or _asks_the_same(prompt, follow_up):
        return "repeat"
    if _CORRECTION.search(opening) or ("?" not in reply and _CONTRADICTION.match(opening)):
        return "correction"
    if _REFINEMENT.search(opening) or wishes_in(follow_up):
        return "refinement"
    if _SATISFIED.search(opening):
        return "unclear" if _RESERVATION.search(opening) else "satisfied"
    if _CHANGE_OF_SUBJECT.search(opening) or _is_unrelated(f"{prompt}\n{reply}", opening):
        return "new_topic"
    return "unclear"


def wishes_in(follow_up: str) -> list[str]:
    """The tags that the user would have chosen, where they say outright what was amiss."""
    opening = _opening_of(follow_up)
    return [tag for tag, phrasing in _WISHES.items() if phrasing.search(opening)]


def is_ambivalent(follow_up: str) -> bool:
    return bool(_AMBIVALENT.search(_opening_of(follow_up)))


def _opening_of(message: str) -> str:
    """Without quotations and code, which are not the user speaking."""
    spoken = re.sub(r'```.*|`[^`]*`|"[^"]*"|“[^”]*”', " ", message[:1000], flags=re.DOTALL)
    return plain(spoken).strip()[:_OPENING]


def _asks_the_same(prompt: str, follow_up: str) -> bool:
    """One changed word makes a new question: the capital of France, and then of Spain."""
    words = content_words(follow_up)
    is_question = "?" in follow_up or _REQUEST.match(plain(follow_up)) or len(words) > 3
    return (
        len(words) > 1
        and words == content_words(prompt)
        and bool(is_question)
        and not _ASKS_FOR_MORE.search(plain(follow_up))
    )


def _is_unrelated(exchange: str, opening: str) -> bool:
    if not _REQUEST.match(opening) or _REFERS_BACK.search(opening):
        return False
    subject = set(content_words(opening)) - _FUNCTION_WORDS
    return len(subject) > 1 and subject.isdisjoint(content_words(exchange))
