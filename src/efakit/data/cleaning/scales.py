"""Common English answer scales, in the order of their meaning."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from efakit.data.request import Scale

_MIDDLE = "neutral|neither|undecided|unsure|not sure|uncertain|in between|mixed"
# Degrees of a two-sided scale, strongest first.
_DEGREES = (
    ("very strongly", "completely", "totally", "extremely", "entirely", "absolutely"),
    ("strongly", "very", "definitely", "highly", "very much", "a lot"),
    ("mostly", "quite", "largely"),
    ("",),
    ("moderately", "fairly", "rather"),
    ("somewhat", "tend to", "partly", "partially", "probably"),
    ("slightly", "a little", "mildly", "a bit"),
)
_POLES = (
    "disagree/agree dissatisfied/satisfied unsatisfied/satisfied unlikely/likely false/true "
    "unimportant/important untrue/true inaccurate/accurate uncomfortable/comfortable bad/good "
    "unhappy/happy difficult/easy oppose/support oppose/favor oppose/favour disapprove/approve "
    "negative/positive dislike/like uncharacteristic/characteristic unacceptable/acceptable "
    "ineffective/effective unhelpful/helpful worse/better"
)
_QUALITIES = (
    "important likely satisfied true confident interested concerned useful helpful familiar "
    "effective worried difficult well often"
)
_AMOUNTS = (
    "not at all {0}|not {0} at all|not {0}|very slightly or not at all",
    "not very {0}|not so {0}|not too {0}|not really {0}|very little|hardly {0}|of little "
    "importance",
    "slightly {0}|a little {0}|a little bit {0}|a bit {0}|mildly {0}",
    "somewhat {0}",
    "moderately {0}|a moderate amount",
    "fairly {0}",
    "{0}",
    "quite {0}|quite a bit|quite a lot|mostly {0}|considerably|much",
    "very {0}|very much|very much so|a lot",
    "extremely {0}|a great deal|completely {0}|exactly {0}|essential",
)
_ONE_SIDED = (
    "never|none of the time|at no time, almost never|hardly ever|very rarely, "
    "rarely|seldom|a little of the time|infrequently, occasionally|once in a while, "
    "sometimes|some of the time, about half the time|about half of the time, "
    "fairly often|a good bit of the time, often|frequently|quite often, "
    "very often|very frequently, usually|most of the time|mostly, almost always|nearly always, "
    "always|all of the time|all the time|constantly",
    "not at all, several days, more than half the days, nearly every day",
    "never, yearly|once a year, less than monthly|less than once a month, monthly|once a month, "
    "a few times a month|several times a month, weekly|once a week, "
    "a few times a week|several times a week, daily|every day|once a day, several times a day",
    "none|absent, very mild|minimal, mild|slight, moderate, severe, very severe, extreme",
    "none, very little, a little|little, some, a moderate amount, quite a bit, a lot|much, "
    "a great deal, all",
    "none, very low, low, medium|moderate|average, high, very high",
    "terrible, very poor, poor, below average, fair, average, above average, good, very good, "
    "excellent",
    "no|n, maybe|sometimes, yes|y",
    "false|f, true|t",
    "incorrect|wrong, correct|right",
    "definitely not, probably not, might or might not|possibly|maybe, probably|probably yes, "
    "definitely|definitely yes",
)


@dataclass(frozen=True, eq=False)
class Ladder:
    """Every wording of one kind of scale. A questionnaire uses some of its rungs."""

    rungs: dict[str, int]
    two_sided: bool = False

    def scale(self, answers: Collection[str]) -> Scale:
        """Codes from 1 for the rungs in use, and for their opposites on a two-sided scale."""
        used = {self.rungs[answer] for answer in answers}
        if self.two_sided:
            used |= {-rung for rung in used}
        codes = {rung: float(code) for code, rung in enumerate(sorted(used), 1)}
        usual = {rung: answer for answer, rung in reversed(self.rungs.items()) if rung in used}
        shown = sorted({*usual.values(), *answers}, key=lambda a: (self.rungs[a], a))
        return {answer: codes[self.rungs[answer]] for answer in shown}


def _one_sided(levels: Collection[str]) -> Ladder:
    return Ladder(
        {
            " ".join(answer.split()): rung
            for rung, level in enumerate(levels)
            for answer in level.split("|")
            if answer.strip()
        }
    )


def _two_sided(low: str, high: str) -> Ladder:
    rungs = dict.fromkeys(_MIDDLE.split("|"), 0)
    for first, second in ((low, high), (high, low)):
        for form in ("neither {} nor {}", "neither {} or {}"):
            rungs[form.format(first, second)] = 0
    for weakness, degrees in enumerate(_DEGREES):
        for degree in degrees:
            for pole, sign in ((low, -1), (high, 1)):
                for answer in (f"{degree} {pole}", f"{pole} {degree}"):
                    rungs[answer.strip()] = sign * (len(_DEGREES) - weakness)
    return Ladder(rungs, two_sided=True)


LADDERS = (
    *(_one_sided(levels.split(", ")) for levels in _ONE_SIDED),
    *(_one_sided([level.format(q) for level in _AMOUNTS]) for q in ("", *_QUALITIES.split())),
    *(_two_sided(*poles.split("/")) for poles in _POLES.split()),
)
KNOWN_ANSWERS = frozenset(answer for ladder in LADDERS for answer in ladder.rungs)

_LEADING = re.compile(r"[(\[]?([+-]?\d+)(?![.,]\d| ?(?:or|and|/|\?))(?=\W).*[^\W\d].*")
_TRAILING = re.compile(r"\D+ ?[(\[]([+-]?\d+)[)\]]")


def label_number(answer: str) -> float | None:
    """The number in a label such as "5 - Very much" or "Agree (4)"."""
    found = _LEADING.fullmatch(answer) or _TRAILING.fullmatch(answer)
    return float(found[1]) if found else None
