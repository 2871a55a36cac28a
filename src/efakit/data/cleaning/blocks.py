"""Finding the items among a table's columns.

Numbered names and shared scales make groups. Groups on one scale make a block. Each column that
is left over then joins a block, or gets its reason not to.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

import numpy as np

from efakit.data.cleaning.derived import TOTAL, copies, is_a_sum, totals_among
from efakit.data.cleaning.evidence import RELATED, Evidence
from efakit.data.cleaning.families import families_of, is_question_number, sounds_like_timing
from efakit.data.cleaning.groups import FEWEST_ITEMS, ColumnGroup, questionnaires
from efakit.data.cleaning.strays import Strays
from efakit.data.dataset import ItemBlock, Selection
from efakit.data.table import RawTable

_FEWEST_ROWS = 12  # with fewer, the values show nothing
_LONG_TIME = 100


def find_items(
    names: Sequence[str], evidence: Evidence, table: RawTable, worded: Collection[str]
) -> Selection:
    """Among `names`, which are some of the table's. The `worded` columns hold categories."""
    reasons = copies(names, evidence.first)
    live = [j for j in range(len(names)) if j not in reasons]
    strays = Strays(names, evidence, table, _places_between(worded, names, table), reasons)
    if evidence.rows < _FEWEST_ROWS or len(live) < FEWEST_ITEMS:
        blocks = [ColumnGroup.of(live, evidence)]
    else:
        numbered = families_of([names[j] for j in live]) if table.is_headed else []
        families = [ColumnGroup.of([live[at] for at in each], evidence, True) for each in numbered]
        groups = [family for family in families if not _is_background(family, families, strays)]
        grouped = {j for group in groups for j in group.members}
        groups += _unnamed_groups([j for j in live if j not in grouped], strays)
        reasons |= _by_products(groups, names, evidence)
        for group in groups if reasons else ():
            group.members = [j for j in group.members if j not in reasons]
        blocks = questionnaires(list(filter(len, groups)), evidence)
        blocks = blocks or [
            ColumnGroup.of(strays.trimmed([j for j in live if j not in reasons]), evidence)
        ]
        strays.place(blocks)
    return Selection(
        tuple(_described(b, names, evidence) for b in sorted(blocks, key=lambda b: b.members)),
        {names[j]: reason for j, reason in sorted(reasons.items())},
        tuple(names[j] for j in sorted(strays.doubtful)),
    )


def _places_between(others: Collection[str], names: Sequence[str], table: RawTable) -> list[float]:
    """Where other columns of the table stand among `names`: 2.5 is after the third."""
    known = set(names) if others else set()
    before = accumulate(name in known for name in table.names if others)
    return [n - 0.5 for n, name in zip(before, table.names, strict=False) if name in others]


def _is_background(family: ColumnGroup, families: list[ColumnGroup], strays: Strays) -> bool:
    """Such as Q1, Q2 and Q3 for sex, age and schooling, beside a grid of Q4_1 to Q4_20."""
    evidence, members = strays.evidence, family.members
    if len(families) == 1 or len(family.core) == len(members):
        return False
    others = [
        j for other in families if other is not family and not other.is_mixed for j in other.core
    ]
    if len(others) < FEWEST_ITEMS or not (family.is_mixed or any(map(strays.is_hinted, members))):
        return False
    if is_question_number(strays.names[members[0]]):
        among = others
    elif any(strays.is_hinted(j) or not evidence.is_rating[j] for j in members):
        among = sorted(members + others)
    else:
        return False
    strength = np.median(evidence.strengths(members, among))
    return bool(strength < RELATED * evidence.typical(others))


def _unnamed_groups(columns: list[int], strays: Strays) -> Iterator[ColumnGroup]:
    evidence = strays.evidence
    ratings = [j for j in columns if evidence.is_rating[j]]
    while len(ratings) >= FEWEST_ITEMS:
        usual = evidence.usual(ratings)
        alike = set(usual)
        alike.update(j for j in ratings if j not in alike and evidence.is_on_scale(j, usual))
        if len(members := strays.trimmed(sorted(alike))) >= FEWEST_ITEMS:
            yield ColumnGroup(members, members)
        ratings = [j for j in ratings if j not in alike]
    if measures := [j for j in columns if not (evidence.is_coarse[j] or strays.is_hinted(j))]:
        yield ColumnGroup(measures, [])


def _by_products(
    groups: list[ColumnGroup], names: Sequence[str], evidence: Evidence
) -> dict[int, str]:
    """Measures that come of the answers: their totals, and the time that they took."""
    if not (measured := [group for group in groups if not group.core]):
        return {}
    ratings = [j for group in groups for j in group.core]
    measures = sorted(j for group in measured for j in group.members)
    largest = max(measured, key=len)
    spared = set(largest.members if largest.families else ())
    suspects = [j for j in measures if j not in spared]
    reasons = dict.fromkeys(totals_among(evidence.first, measures, suspects), TOTAL)
    sizes = {len(ratings), *(len(group) for group in groups if group.core)}
    for group in measured if len(ratings) >= FEWEST_ITEMS else ():
        is_long = np.median(evidence.tally.range[1][group.members]) > _LONG_TIME
        is_one_an_item = bool(group.families) and len(group) in sizes
        for j in group.members[: 3 * len(ratings)]:
            if sounds_like_timing(names[j]) or (is_long and is_one_an_item):
                reasons[j] = "response times"
            elif is_a_sum(evidence, j, ratings):
                reasons[j] = TOTAL
    return reasons


def _described(block: ColumnGroup, names: Sequence[str], evidence: Evidence) -> ItemBlock:
    members = set(block.members)
    families = (tuple(names[j] for j in family if j in members) for family in block.families)
    scale = "mixed scales" if block.is_mixed else "measures"
    if block.core and not block.is_mixed:
        scale = "{} to {}".format(*evidence.spans[evidence.usual(block.core)[0]])
    return ItemBlock(tuple(names[j] for j in block.members), scale, tuple(filter(None, families)))
