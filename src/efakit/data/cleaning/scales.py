"""Common answer scales, in the order of their meaning.

English wordings combine too freely to list. The other languages have a row a scale in scales.tsv.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, lru_cache
from pathlib import Path
from unicodedata import combining, normalize

from efakit.data.options import Scale

_MIDDLE = "neutral|neither|undecided|unsure|not sure|uncertain|in between|mixed"
# Degrees of a two-sided scale, strongest first.
_DEGREES = (
    ("very strongly", "completely", "totally", "extremely", "entirely", "absolutely"),
    ("strongly", "very", "definitely", "highly", "very much", "a lot"),
    ("", "mostly", "quite", "largely"),  # questionnaires differ on which of these says more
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
    "not very {0}|less {0}|not so {0}|not too {0}|not really {0}|very little|hardly {0}|of little "
    "importance",
    "slightly {0}|a little {0}|a little bit {0}|a bit {0}|mildly {0}",
    "somewhat {0}",
    "moderately {0}|a moderate amount",
    "fairly {0}",
    "{0}",
    "quite {0}|quite a bit|quite a lot|mostly {0}|considerably|much",
    "very {0}|very much|very much so|a lot",
    "extremely {0}|a great deal|completely {0}|exactly {0}|essential|crucial",
)
_ONE_SIDED = (
    "never|none of the time|at no time, almost never|hardly ever|very rarely, "
    "rarely|seldom|a little of the time|infrequently, occasionally|once in a while, "
    "sometimes|some of the time, about half the time|about half of the time, "
    "fairly often|a good bit of the time, often|frequently|quite often, "
    "very often|very frequently, usually|most of the time|mostly, "
    "almost always|nearly always|nearly all the time, "
    "always|all of the time|all the time|constantly",
    "not at all, several days, more than half the days, nearly every day",
    "never, yearly|once a year, less than monthly|less than once a month, monthly|once a month, "
    "a few times a month|several times a month, weekly|once a week, "
    "a few times a week|several times a week, daily|every day|once a day, several times a day",
    "none|absent, very mild|minimal, mild|slight, moderate, severe, very severe, extreme",
    "none, very little, a little|little, some, a moderate amount, quite a bit, a lot|much, "
    "a great deal|extensive, all",
    "none, very low, low, medium|moderate|average, high, very high",
    "terrible, very poor, poor, below average, fair, average, above average, good, very good, "
    "excellent",
    "no|n, maybe|sometimes, yes|y",
    "incorrect|wrong, correct|right",
    "definitely not, probably not, might or might not|possibly|maybe, probably|probably yes, "
    "definitely|definitely yes",
)


_NON_ANSWER = re.compile(
    r"\b(do ?n[o']?t know|dk|refus\w+|prefer not|rather not|declined?|not applicable"
    r"|(does|did) ?n[o']?t apply(?! (to me )?(at all|much|very|well))|no (answer|response|opinion)"
    r"|not (answered|asked)|missing|skipped|can'?(no)?t (say|choose|judge)|n/a)\b"
)
_LEADING = re.compile(r"[(\[]?([+-]?\d+)(?![.,]\d| ?(?:or|and|/|\?))(?=\W)\W*(.*[^\W\d].*)")
_TRAILING = re.compile(r"(\D*?) ?[(\[]([+-]?\d+)[)\]]")
_BAND = re.compile(r"\d+ ?(\+|(-|~|to|a|à|bis|tot|até) ?\D?\d)")


@dataclass(frozen=True, eq=False)
class Ladder:
    """Every wording of one kind of scale. A questionnaire uses some of its rungs.

    On a two-sided ladder, the middle rung is 0.
    """

    rungs: dict[str, int]  # by folded wording
    usual: dict[int, str]
    two_sided: bool = False
    first_code: int = 1

    @classmethod
    def of(
        cls, wordings: Iterable[tuple[str, int]], two_sided: bool = False, first_code: int = 1
    ) -> "Ladder":
        pairs = [(" ".join(wording.split()), rung) for wording, rung in wordings if wording.strip()]
        rungs = {_fold(wording): rung for wording, rung in pairs}
        return cls(rungs, {rung: wording for wording, rung in pairs[::-1]}, two_sided, first_code)

    def __contains__(self, answer: str) -> bool:
        return folded(answer) in self.rungs

    def rung(self, answer: str) -> int:
        return self.rungs[folded(answer)]

    def scale(self, answers: Collection[str]) -> Scale:
        """Codes for the rungs in use and, on a lopsided two-sided scale, for their opposites."""
        used = set(map(self.rung, answers))
        if self.two_sided and sum(rung > 0 for rung in used) != sum(rung < 0 for rung in used):
            used |= {-rung for rung in used}
        if self.first_code == 0:  # false and true, as the numbers that tables hold for them
            used = set(self.usual)
        codes = {rung: float(code) for code, rung in enumerate(sorted(used), self.first_code)}
        unused = (self.usual[rung] for rung in used.difference(map(self.rung, answers)))
        shown = sorted({*unused, *answers}, key=lambda answer: (self.rung(answer), answer))
        return {answer: codes[self.rung(answer)] for answer in shown}

    def rivals(self, answers: Collection[str]) -> list[str]:
        """Different wordings on one rung. In one item they are two answers, of unknown order."""
        seen: dict[int, str] = {}
        for answer in answers:
            first = seen.setdefault(self.rung(answer), answer)
            if not (self.two_sided and self.rung(answer) == 0) and not _alike(first, answer):
                return [first, answer]
        return []


def _fold(answer: str) -> str:
    if not answer.isascii():
        letters = normalize("NFKD", answer.casefold().replace("ı", "i"))
        answer = "".join(letter for letter in letters if not combining(letter))
    return " ".join(answer.replace(",", " ").replace("/", " / ").split())


@lru_cache(maxsize=4096)
def folded(answer: str) -> str:
    """Without the accents and commas that people type or omit at will."""
    return _fold(answer)


def _alike(first: str, second: str) -> bool:
    """Whether two wordings differ only in word order, an ending or an abbreviation."""
    first, second = sorted((" ".join(sorted(folded(a).split())) for a in (first, second)), key=len)
    return first == second[0] or SequenceMatcher(None, first, second).ratio() > 0.85


def _levels(levels: Iterable[str], lowest: int = 0) -> Iterator[tuple[str, int]]:
    for rung, level in enumerate(levels, lowest):
        yield from ((wording, rung) for wording in level.split("|"))


def _two_sided(low: str, high: str) -> Iterator[tuple[str, int]]:
    yield from _levels([_MIDDLE])
    for first, second in ((low, high), (high, low)):
        for form in ("neither {} nor {}", "neither {} or {}", "neither {}/{}", "{}/{}"):
            yield form.format(first, second), 0
    for weakness, degrees in enumerate(_DEGREES):
        for degree in degrees:
            for pole, sign in ((low, -1), (high, 1)):
                for wording in (f"{degree} {pole}", f"{pole} {degree}"):
                    yield wording, sign * (len(_DEGREES) - weakness)


@cache
def _listed_scales() -> list[list[str]]:
    """Language, scale, sides and answers. With no side, the wordings are not answers at all."""
    lines = Path(__file__).with_name("scales.tsv").read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines[1:]]


@cache
def ladders() -> tuple[Ladder, ...]:
    """Where several hold the same answers, the earlier is taken."""
    found = [
        Ladder.of(_levels(["false|f", "true|t"]), first_code=0),
        *(Ladder.of(_levels(levels.split(", "))) for levels in _ONE_SIDED),
        *(Ladder.of(_levels(a.format(q) for a in _AMOUNTS)) for q in ("", *_QUALITIES.split())),
        *(Ladder.of(_two_sided(*poles.split("/")), True) for poles in _POLES.split()),
    ]
    for _, kind, sides, answers in _listed_scales():
        levels = answers.split(" < ")
        if sides != "0":
            lowest = -(len(levels) // 2) if sides == "2" else 0
            found.append(
                Ladder.of(_levels(levels, lowest), sides == "2", int(kind != "true-false"))
            )
    return tuple(found)


@cache
def _known_answers() -> frozenset[str]:
    return frozenset(answer for ladder in ladders() for answer in ladder.rungs)


@cache
def _non_answers() -> frozenset[str]:
    rows = (answers for _, _, sides, answers in _listed_scales() if sides == "0")
    return frozenset(_fold(wording) for row in rows for wording in row.split("|"))


def is_known_answer(answer: str) -> bool:
    return folded(answer) in _known_answers()


def is_non_answer(answer: str) -> bool:
    """Whether it says "don't know", "not applicable" or the like."""
    return bool(_NON_ANSWER.search(answer)) or folded(answer) in _non_answers()


def numbered_label(answer: str) -> tuple[float, str] | None:
    """The number and the words of "5 - Very much", "Agree (4)" or "(4)". A band has none."""
    if (found := _LEADING.fullmatch(answer)) and not _BAND.match(answer):
        return float(found[1]), found[2].rstrip(")]")
    found = _TRAILING.fullmatch(answer)
    return (float(found[2]), found[1]) if found else None
