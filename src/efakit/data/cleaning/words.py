"""What the words in a column mean: the code of each answer, or why there is none."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import numpy as np

from efakit.core.arrays import Floats
from efakit.data.cells import DATE, TWO_READINGS, UNSTORED, answer_of, number
from efakit.data.cleaning.parsing import WordedCells, Words
from efakit.data.cleaning.roles import MOST_ANSWERS
from efakit.data.cleaning.scales import (
    Ladder,
    folded,
    is_known_answer,
    is_non_answer,
    ladders,
    numbered_label,
)
from efakit.data.options import ReadOptions, Scale, numbers_in

_REMARK = re.compile(r"\d+ [\w ]+")
_TRUTH = {"false": "0", "no": "0", "true": "1", "yes": "1"}


@dataclass(eq=False, kw_only=True)
class WordedColumn:
    """A column that holds words, or whose numbers are labelled with them.

    Its `scale` codes its words and any numerals that stand for another code. A stray is an answer
    that the scale lacks, and `problem` says what is wrong with it.
    """

    name: str
    words: Words
    levels: dict[float, int]  # the numbers in it; only the extremes, if they are many
    n_numbers: int
    categories: list[str] | None = None  # when they are ordered
    labels: Mapping[float, str] = field(default_factory=dict)
    is_boolean: bool = False

    scale: Scale | None = None
    is_recorded: bool = False  # whether new data need this very scale
    strays: list[str | float] = field(default_factory=list)
    problem: str = ""

    def share(self, scale: Collection[str], numbers: bool = False) -> float:
        """Of its answers, those that are in `scale`, with or without every number."""
        known = sum(count for answer, count in self.words.counts.items() if answer in scale)
        numerals = numerals_of(dict.fromkeys(scale, 0.0))
        known += self.n_numbers if numbers else sum(self.levels.get(v, 0) for v in numerals)
        return known / max(1, self.words.total + self.n_numbers)

    def settle(self, scale: Scale, problem: str, is_recorded: bool, numbers: bool = False) -> None:
        self.scale, self.problem, self.is_recorded = scale, problem, is_recorded
        numerals = numerals_of(scale)
        self.strays = [answer for answer in self.words.counts if answer not in scale]
        self.strays += [] if numbers else [value for value in self.levels if value not in numerals]

    def coded_levels(self) -> Counter[float]:
        scale, levels = self.scale or {}, Counter[float]()
        numerals = numerals_of(scale)
        for value, count in self.levels.items():
            if value not in self.strays:
                levels[numerals.get(value, value)] += count
        for answer in self.words.counts.keys() & scale.keys():
            levels[scale[answer]] += self.words.counts[answer]
        return levels


def numerals_of(scale: Scale) -> dict[float, float]:
    return {v: code for answer, code in scale.items() if (v := _numeral(answer)) is not None}


def recode(values: Floats, worded: WordedCells | None, scale: Scale) -> None:
    """Code one parsed column, in place."""
    changes = [(values == v, code) for v, code in numerals_of(scale).items() if v != code]
    for cells, code in changes:
        values[cells] = code
    if worded is not None:
        codes = np.array([*(scale.get(answer, np.nan) for answer in worded.answers), np.nan])
        np.copyto(values, codes[worded.cells], where=worded.cells >= 0)


def interpret(columns: Sequence[WordedColumn], request: ReadOptions) -> None:
    """Give each column a scale, if one is declared, numbered or known."""
    real = numbers_in(request.real_values)
    open_columns = [column for column in columns if not _declared(column, request)]
    for column in (column for column in open_columns if column.words.total):
        _numbered(column, real)
    _follow_words_over_numbers(open_columns)
    _fill_in_anchors([c for c in open_columns if c.n_numbers and (c.scale is None or c.strays)])
    worded = [column for column in open_columns if column.scale is None and column.words.total]
    for ladder, members in _by_ladder({c: c.words.counts for c in worded}, 0.6).items():
        _share_ladder(ladder, members)


@lru_cache(maxsize=4096)
def _numeral(answer: str) -> float | None:
    return number(answer)


def _declared(column: WordedColumn, request: ReadOptions) -> bool:
    """Take the codes that the user or an ordered type gives."""
    is_own, answers = request.has_scale_for(column.name), column.words.counts
    scales = request.scales_for(column.name) if is_own or answers else []
    scales = [_respelled(scale, answers) for scale in scales]
    if is_own and not answers:
        scale = scales[0]
        if column.is_boolean:
            scale = scale | {_TRUTH[a]: code for a, code in scale.items() if a in _TRUTH}
        column.settle(scale, "", True, numbers=True)  # numbers in place of words are its codes
        return True
    best = max(scales, key=column.share, default=None)
    if best is not None and (is_own or column.share(best) > 0.5):
        is_other_scale = column.share(best) < 1 and all(map(is_known_answer, answers))
        if isinstance(request.answer_order, dict) or not is_other_scale:
            column.settle(best, "which is not in the order given", True)
            return True
    if not (column.categories and answers):
        return False
    kept = (answer for answer in column.categories if not is_non_answer(answer))
    scale = {answer: float(code) for code, answer in enumerate(kept, 1)}
    column.settle(scale, "which is not a point on a scale", True)
    return True


def _respelled(scale: Scale, answers: Iterable[str]) -> Scale:
    """With the spellings, accents aside, that this column has."""
    codes = {folded(answer): code for answer, code in scale.items()}
    return {answer: codes[folded(answer)] for answer in answers if folded(answer) in codes} | scale


def _numbered(column: WordedColumn, real: Sequence[float]) -> None:
    """Settle a column that is mostly numbers, bare or in labels such as "5 - Very much"."""
    counts = column.words.counts
    labels = {
        answer: label[0]
        for answer in counts
        if (label := numbered_label(answer)) and not (DATE.match(answer) or is_non_answer(answer))
    }
    if len(column.levels) > len(labels):  # among bare numbers, a lone "6 maybe" is a remark
        labels = {a: v for a, v in labels.items() if counts[a] > 1 or not _REMARK.fullmatch(a)}
    # A label is the only spelling of its number, unlike a remark such as "3 I think".
    labels = {answer: value for answer, value in labels.items() if value not in column.levels}
    if column.share(labels, True) < 0.5 or (not column.levels and len(labels) > MOST_ANSWERS):
        return
    # Nor does it lie far off the scale, unlike "30 minutes" among ratings.
    points = sorted({*column.levels, *labels.values()}.difference(real))
    if column.levels and len(points) > 3 and points[-1] - points[-2] > 2 * (points[-2] - points[0]):
        labels = {answer: value for answer, value in labels.items() if value != points[-1]}
    column.settle(labels, "which is not a number", False, numbers=True)
    if any(TWO_READINGS.fullmatch(str(stray)) for stray in column.strays):
        column.problem = "whose comma may mark decimals or thousands"
    if answer_of(UNSTORED) in column.strays:
        column.problem = "which stands for a formula that has no stored value"


def _follow_words_over_numbers(columns: Sequence[WordedColumn]) -> None:
    """Where labels are a known scale and their numbers are out of order, those are mere IDs."""
    meanings: dict[WordedColumn, dict[str, tuple[float, str]]] = {}
    for column in columns:
        if column.scale and not column.levels:
            meanings[column] = {a: label for a in column.scale if (label := numbered_label(a))}
        elif column.labels and not column.words.total:
            labelled = {v: answer_of(text) for v, text in column.labels.items()}
            answers = {v: text for v, text in labelled.items() if not is_non_answer(text)}
            if column.levels.keys() <= labelled.keys():
                meanings[column] = {f"{v:g}": (v, text) for v, text in answers.items()}
    wordings = {c: Counter(words for _, words in m.values()) for c, m in meanings.items() if m}
    for ladder, members in _by_ladder(wordings, 1).items():
        for column in members:
            if _are_ids(
                [(v, ladder.rung(words)) for v, words in meanings[column].values()], ladder
            ):
                alike = [c for c in members if _agree(meanings[c], meanings[column])]
                codes = ladder.scale({words for c in alike for words in wordings[c]})
                given = {a: pair for c in alike for a, pair in meanings[c].items()}
                scale = {answer: codes[words] for answer, (_, words) in given.items()}
                for each in alike:
                    each.settle(codes | scale, "which is not a point on a scale", True, True)
                break


def _agree(first: Mapping[str, tuple[float, str]], second: Mapping[str, tuple[float, str]]) -> bool:
    words = dict(first.values())
    return all(words.get(value, text) == text for value, text in second.values())


def _are_ids(pairs: list[tuple[float, int]], ladder: Ladder) -> bool:
    values, rungs = map(np.array, zip(*sorted(pairs), strict=True))
    if len(set(rungs)) < max(3, len(rungs)):
        return False
    steps = np.diff(values)
    if steps.max() == 1:
        # Questionnaires differ on the order of the milder degrees, so there the numbers stand.
        ends = (rungs == rungs.max()).astype(int) - (rungs == rungs.min())
        rungs = ends + np.sign(rungs) * ladder.two_sided
    is_in_order = (np.diff(rungs) >= 0).all() or (np.diff(rungs) <= 0).all()
    return not is_in_order


def _fill_in_anchors(columns: Sequence[WordedColumn]) -> None:
    """Code scales such as "Never", 2, 3, 4, "Always", where only some points have words."""
    for ladder, members in _by_ladder({c: c.words.counts for c in columns}, 1).items():
        numbers = {value for column in members for value in column.levels}
        answers = sorted({a for column in members for a in column.words.counts}, key=ladder.rung)
        points = (
            [float(point) for point in range(int(min(numbers)) - 1, int(max(numbers)) + 2)]
            if 1 <= min(numbers) <= 2 and max(numbers) < MOST_ANSWERS
            else []
        )
        free = [point for point in points if point not in numbers]
        if len(members) > 1 and numbers < set(points) and len(free) == len(answers):
            scale = dict(zip(answers, free, strict=True)) | {f"{v:g}": v for v in numbers}
            for column in members:
                column.settle(dict(sorted(scale.items(), key=lambda pair: pair[1])), "", True)


def _by_ladder(
    answers: Mapping[WordedColumn, Counter[str]], least: float
) -> dict[Ladder, list[WordedColumn]]:
    """Give each column the ladder that holds the most of its answers, and of the others' too.

    It must hold at least the share `least`.
    """
    fits = {}
    for column, counts in answers.items():
        held = _holding(frozenset(counts)) if 0 < len(counts) <= 2 * MOST_ANSWERS else []
        shares = {ladder: sum(map(counts.__getitem__, on)) / counts.total() for ladder, on in held}
        if shares and (best := max(shares.values())) >= least:
            fits[column] = [ladder for ladder, share in shares.items() if share == best]
    votes = Counter(ladder for options in fits.values() for ladder in options)
    groups: dict[Ladder, list[WordedColumn]] = {}
    for column, options in fits.items():
        groups.setdefault(max(options, key=votes.__getitem__), []).append(column)
    return groups


@lru_cache(maxsize=256)
def _holding(answers: frozenset[str]) -> list[tuple[Ladder, list[str]]]:
    """The ladders that hold all of these answers, or two at least, with those that they hold."""
    known = [answer for answer in answers if is_known_answer(answer)]
    held = ((ladder, [a for a in known if a in ladder]) for ladder in ladders() if known)
    return [(ladder, on) for ladder, on in held if len(on) >= min(2, len(answers))]


def _share_ladder(ladder: Ladder, columns: list[WordedColumn]) -> None:
    """Neighbours share their codes, so that an answer nobody gave to one item leaves a gap."""
    own = {column: [a for a in column.words.counts if a in ladder] for column in columns}
    pooled = ladder.scale({answer for answers in own.values() for answer in answers})
    used = {column: frozenset(pooled[answer] for answer in own[column]) for column in columns}
    alike = Counter(used.values())
    # Several items that all skip the same inner answers were asked on a shorter scale.
    shorter = {
        codes: ladder.scale(own[column])
        for column, codes in used.items()
        if sum(b - a - 1 for a, b in pairwise(sorted(codes))) > 1
        and alike[codes] >= 3
        and column.words.total >= 30
    }
    for column, codes in used.items():
        scale = next((s for wider, s in shorter.items() if codes <= wider), pooled)
        scale = scale | {
            a: scale[b] for a in own[column] for b in scale if pooled.get(b) == pooled[a]
        }
        column.settle(scale, "which is not on the scale of its other answers", True)
        usual = [answer for answer in own[column] if column.words.counts[answer] > 2]
        if not column.strays and (rivals := ladder.rivals(usual)):
            column.strays = [rivals[1]]
            column.problem = (
                f"which may mean more or less than {column.words.spellings[rivals[0]]!r}"
            )
