"""Numbers that may not be answers: missing codes, slips of the hand and misread marks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from efakit.core.arrays import Bools, Floats
from efakit.core.notes import Note, brief, listing
from efakit.data.cells import answer_of
from efakit.data.cleaning.false_ends import is_false_end
from efakit.data.cleaning.roles import MOST_POINTS
from efakit.data.cleaning.scales import is_non_answer, ladders
from efakit.data.cleaning.tally import LOWEST_BIN, Tally
from efakit.data.cleaning.word_faults import decimal_remedies
from efakit.data.faults import Fault, as_missing, as_real
from efakit.data.options import plain_number

_LARGE: list[float] = [77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 7777, 8888]
_LARGE += [9997, 9998, 9999, 99999, 999999, 9999999, 99.9, 99.99, 999.9, 999.99]
_USUAL = frozenset([*_LARGE, *(-code for code in _LARGE), -66, -9, -8, -7])
_RISING = np.array([*sorted(_USUAL), np.nan])
_ODD_ENDS = _USUAL | {np.inf, -np.inf}
# The codes that stand beside a scale, and the side on which they do.
_BESIDE = {0: -1, -1: -1, 6: 1, 8: 1, 9: 1}
_ENOUGH_ROWS = 20  # for a column to show its own range
_FAR = "far outside its other answers"

Finding = tuple[int, float, str]  # an item, a value in it, and what is odd about that


@dataclass(frozen=True)
class Answers:
    """The coded items of one block: all their values, their first rows, and any labels."""

    items: Sequence[str]
    tally: Tally
    first: Floats
    labels: Mapping[int, Mapping[float, str]]


def are_usual_codes(values: Floats) -> Bools:
    found: Bools = _RISING[np.searchsorted(_RISING, values)] == values
    return found


def code_faults(answers: Answers, real: Sequence[float], is_mark_given: bool) -> Iterator[Fault]:
    """One fault for each suspect value, with the items that hold it."""
    checks = [_labelled, _usual_codes]
    if len(answers.first) >= _ENOUGH_ROWS:
        checks += [_slips, _beside_the_scale]
    found: dict[float, dict[int, str]] = {}
    for j, value, why in (finding for check in checks for finding in check(answers)):
        if value not in real:
            found.setdefault(value, {}).setdefault(j, why)
    for value, holders in found.items():
        (j, why), *others = sorted(holders.items())
        item, shown = answers.items[j], plain_number(value)
        after = f" of the answers), {why}."
        after += (
            f" It is also in {listing((brief(answers.items[k]) for k, _ in others), 5)}."
            * bool(others)
        )
        remedies = (as_missing(shown), *[as_real(shown)] * bool(np.isfinite(value)))
        yield Fault(f"{item} holds {shown} (first in row ", remedies, (item, value), after)
    if not is_mark_given:
        yield from _thousands(answers)


def lone_values(items: Sequence[str], tally: Tally) -> Iterator[Note]:
    """A value or two above the answer at which nearly all the other items end."""
    high = tally.range[1]
    tops = Counter(high.tolist()).most_common(2)
    if len(tops) < 2 or tops[0][1] < max(4, 0.75 * len(items)) or not 0 < tops[0][0] <= MOST_POINTS:
        return
    top = tops[0][0]
    given = tally.bins[:, int(top) - LOWEST_BIN].sum()
    beyond = tally.bins[:, int(top) + 1 - LOWEST_BIN :].sum(axis=1)
    lone = np.flatnonzero((beyond > 0) & (beyond <= 2) & (given >= 100 * beyond.sum())).tolist()
    if lone:
        found = listing(f"{high[j]:g} in {brief(items[j])}" for j in lone)
        message = (
            f"The other items end at {top:g}, but there is a lone {found}. If that is a slip, "
            "treat it as missing with missing_codes (--missing-codes)."
        )
        yield Note("lone_value", message, tuple(items[j] for j in lone))


def _usual_codes(answers: Answers) -> Iterator[Finding]:
    """Infinite values, and codes such as −99 that lie far outside their item's answers."""
    tally, is_few = answers.tally, len(answers.first) < _ENOUGH_ROWS
    ends = zip(*(end.tolist() for end in tally.range), strict=True)
    suspects = [j for j, pair in enumerate(ends) if not _ODD_ENDS.isdisjoint(pair)]
    everything = range(len(answers.items)) if suspects and is_few else ()
    pooled = [value for j in everything for value in tally.levels(j)]
    for j in suspects:
        levels = tally.levels(j)
        others = [value for value in pooled or levels if value not in _ODD_ENDS]
        for value, count in levels.items():
            if np.isinf(value):
                yield j, value, "which is infinite"
            elif value in _USUAL and others:
                least, most = min(others), max(others)
                is_far = max(least - value, value - most) > max(2 * (most - least), abs(value) / 2)
                # A skewed count can reach 99 once; a rating cannot.
                is_far &= count > 1 or most <= MOST_POINTS or not 0 <= value <= 100
                if is_far or (value < 0 <= least and not is_few):
                    yield j, value, _FAR


def _slips(answers: Answers) -> Iterator[Finding]:
    """Rare values such as 33 or −4 in an item that otherwise has the ratings that most have."""
    tally = answers.tally
    low, high = tally.range
    if not (high.max() > 2 * high.min() or low.min() < 0 <= low.max()):
        return
    is_rated = tally.others[:, 0] <= 0.5 * tally.answered
    if 2 * is_rated.sum() <= len(is_rated):
        return
    small = tally.bins[:, -LOWEST_BIN : MOST_POINTS + 1 - LOWEST_BIN] > 0
    tops = np.where(small.any(axis=1) & is_rated, MOST_POINTS - small[:, ::-1].argmax(axis=1), -1)
    top = int(np.median(tops))
    if top < 1 or np.mean(tops == top) <= 0.5:
        return
    for j in np.flatnonzero((high > max(2 * top, 4)) | (low < -1)).tolist():
        levels = {value: n for value, n in tally.levels(j).items() if value not in _ODD_ENDS}
        inside = sum(count for value, count in levels.items() if -1 <= value <= top)
        coded = sum(count for value, count in tally.levels(j).items() if value in _ODD_ENDS)
        outside = [value for value in levels if not -1 <= value <= top]
        is_apart = all(v > max(2 * top, 4) or (v < 0 <= np.median(low)) for v in outside)
        if is_apart and tally.answered[j] - inside - coded <= max(1, 0.02 * tally.answered[j]):
            yield from ((j, value, _FAR) for value in outside)


def _beside_the_scale(answers: Answers) -> Iterator[Finding]:
    """0, −1, 6, 8 or 9 at the end of whole-number ratings, where it is no answer."""
    tally = answers.tally
    rated = tally.fractions <= 0.1 * tally.answered
    rated &= tally.bins.sum(axis=1) > 0.5 * tally.answered
    rated &= tally.bins[:, MOST_POINTS + 1 - LOWEST_BIN :].sum(axis=1) <= 0.01 * tally.answered
    if not rated.any():
        return
    bins = tally.bins[:, -2 - LOWEST_BIN : MOST_POINTS + 1 - LOWEST_BIN] * rated[:, None]
    pooled = dict(enumerate(bins.sum(axis=0).tolist(), -2))
    for code, side in _BESIDE.items():
        if pooled[code] <= (code in (6, 8)):  # once is a slip, which gets a note
            continue
        holders = np.flatnonzero(bins[:, code + 2]).tolist()
        own = dict(enumerate(bins[holders].sum(axis=0).tolist(), -2))
        used = [value for value, count in own.items() if count]
        inner = [v for v in used if (v - code) * side < 0 and not (code == 9 and v == 8)]
        # Only another code may lie beyond it.
        if len(inner) < 2 or any((v - code) * side > 0 and v not in (-1, 9) for v in used):
            continue
        nearest = max(inner) if side > 0 else min(inner)
        between = [v for v in range(nearest + side, code, side) if v != 8 or not own[8]]
        if between and not any(pooled[value] for value in between):
            # A thin tail can skip a point by chance, but a full one cannot.
            if own[nearest] * len(between) ** 2 >= 12 or own[code] >= 5:
                yield from ((j, float(code), "apart from its other answers") for j in holders)
        elif (
            not between
            and own[code] < 0.15 * sum(own.values())
            and not (code == 9 and own[8] > own[9] * 3)
        ):
            on_scale = np.flatnonzero(rated & (bins[:, nearest + 2] > 0))
            span = (min(inner), max(inner))
            if why := is_false_end(answers.first, on_scale, code, nearest, span):
                yield from ((j, float(code), why) for j in holders)


def _labelled(answers: Answers) -> Iterator[Finding]:
    """Values that are labelled as no answer, or that lie past the labelled ends of the scale."""
    for j, labels in answers.labels.items():
        levels = answers.tally.levels(j)
        words = {value: answer_of(label) for value, label in sorted(labels.items())}
        points = {value: text for value, text in words.items() if not _is_code(value, words)}
        for value in levels.keys() & (words.keys() - points.keys()):
            yield j, value, f"labelled {labels[value]!r}"
        if len(points) < 2 or (span := max(points) - min(points)) < 2 or span >= MOST_POINTS:
            continue
        past = {v: n for v, n in levels.items() if not min(points) <= v <= max(points)}
        # With more than a few, the labels are stale, or mark only part of the scale.
        if len(past) <= 2 and sum(past.values()) < 0.2 * answers.tally.answered[j]:
            yield from ((j, value, "past the labelled end of its scale") for value in past)


def _is_code(value: float, words: Mapping[float, str]) -> bool:
    """Whether a label says that there is no answer, or follows a scale that is whole without it."""
    others = [text for each, text in words.items() if each != value]
    if is_non_answer(words[value]):
        # "Does not apply" is an answer where the others say how much a statement applies.
        return not ("appl" in words[value] and any("applies" in text for text in others))
    if len(others) < 2 or min(words) < value < max(words):
        return False
    # Past "strongly agree", with nothing past "strongly disagree" to match it.
    return any(
        words[value] not in ladder
        and all(text in ladder for text in others)
        and ladder.rung(others[0]) == -ladder.rung(others[-1]) != 0
        for ladder in ladders()
        if ladder.two_sided and others[0] in ladder
    )


def _thousands(answers: Answers) -> Iterator[Fault]:
    """1.075 beside 907: dots that mark thousands, read as decimal points."""
    tally = answers.tally
    low, high = tally.range
    suspects = (tally.fractions > 0) & (tally.others[:, 1] > 0)
    found = []
    for j in np.flatnonzero(suspects & (low >= 1) & (high >= 300) & (high < 1000)).tolist():
        column = answers.first[:, j]
        small, large = column[column != np.floor(column)], column[column == np.floor(column)]
        small = small[~np.isnan(small)]
        if small.size and large.size and np.allclose(small, small.round(3), 0, 1e-9):
            gap = np.median(large) / np.median(small)
            if small.min() < 2 and gap > 50:
                found.append((answers.items[j], float(small[0]), float(large.max())))
    for item, small, large in found[:1]:
        after = f" of the answers, beside {large:g}, so its dots may mark thousands."
        after += f" So may those of {listing((f[0] for f in found[1:]), 5)}." * (len(found) > 1)
        yield Fault(
            f"{item} holds {small:.3f} in row ", (*decimal_remedies(),), (item, small), after
        )
