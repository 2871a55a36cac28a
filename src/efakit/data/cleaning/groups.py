"""Columns that go together by name or by scale, and the groups that make one questionnaire."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise

import numpy as np

from efakit.data.cleaning.evidence import RELATED, Evidence

FEWEST_ITEMS = 3


@dataclass(eq=False)
class ColumnGroup:
    """`core` holds the ratings on its usual scale, and is empty if its members are measures."""

    members: list[int]
    core: list[int]
    families: list[list[int]] = field(default_factory=list)
    is_mixed: bool = False

    @classmethod
    def of(cls, members: list[int], evidence: Evidence, is_family: bool = False) -> "ColumnGroup":
        are_ratings = 2 * sum(evidence.is_rating[j] for j in members) > len(members)
        core = evidence.usual(members) if are_ratings else []
        if 0 < len(core) < len(members):
            usual = set(core)
            core = [j for j in members if j in usual or evidence.is_near_scale(j, core)]
        return cls(members, core, [members] * is_family, 0 < len(core) <= 0.8 * len(members))

    def __len__(self) -> int:
        return len(self.members)

    def joined(self, other: "ColumnGroup", is_one_scale: bool) -> "ColumnGroup":
        return ColumnGroup(
            sorted(self.members + other.members),
            sorted(self.core + other.core) if self.core else [],
            sorted(self.families + other.families),
            self.is_mixed or other.is_mixed or (bool(self.core) and not is_one_scale),
        )

    @property
    def is_numbered(self) -> bool:
        return 2 * sum(map(len, self.families)) > len(self)

    @property
    def is_run(self) -> bool:
        """Whether its members are several, and stand mostly side by side."""
        beside = sum(b - a == 1 for a, b in pairwise(self.members))
        return len(self) > FEWEST_ITEMS and beside >= 0.6 * len(self)


def questionnaires(groups: Sequence[ColumnGroup], evidence: Evidence) -> list[ColumnGroup]:
    """The largest first, and none that is only a few background columns that look alike."""
    blocks: list[ColumnGroup] = []
    for group in sorted(groups, key=len, reverse=True):
        alike = (at for at, block in enumerate(blocks) if _is_one_scale(block, group, evidence))
        if (at := next(alike, None)) is not None and _may_join(blocks[at], group, evidence):
            blocks[at] = blocks[at].joined(group, True)
        else:
            blocks.append(group)
    while pair := next((p for p in combinations(blocks, 2) if _are_formats(*p, evidence)), None):
        others = [block for block in blocks if block not in pair]
        blocks = sorted(
            [*others, pair[0].joined(pair[1], _is_one_scale(*pair, evidence))],
            key=len,
            reverse=True,
        )
    blocks = sorted((b for b in blocks if len(b) >= FEWEST_ITEMS), key=len, reverse=True)
    if len(blocks) < 2:
        return blocks
    return [block for block in blocks if _stands_alone(block, blocks, evidence)] or blocks[:1]


def _is_one_scale(first: ColumnGroup, second: ColumnGroup, evidence: Evidence) -> bool:
    if not (first.core and second.core):
        return not (first.core or second.core)
    if not evidence.differ(first.core, second.core):
        return True
    return len({evidence.spans[evidence.usual(group.core)[0]] for group in (first, second)}) == 1


def _may_join(larger: ColumnGroup, smaller: ColumnGroup, evidence: Evidence) -> bool:
    """Beside numbered items, other columns on their scale must look like a subscale."""
    if smaller.families or not larger.families:
        return True
    if not smaller.core:
        return len(smaller) >= FEWEST_ITEMS
    is_coherent = evidence.typical(smaller.members) >= RELATED * evidence.typical(larger.members)
    return smaller.is_run and is_coherent


def _are_formats(larger: ColumnGroup, smaller: ColumnGroup, evidence: Evidence) -> bool:
    """Whether two groups on different scales are formats within one questionnaire."""
    if bool(larger.families) != bool(smaller.families):
        return False
    own, both = set(smaller.members), sorted(larger.members + smaller.members)
    turns = sum(a != b for a, b in pairwise(j in own for j in both))
    if larger.families:
        if _is_one_scale(larger, smaller, evidence):
            return True
        # Where formats differ within a family, they may well differ between families.
        if not (larger.core and smaller.core and (larger.is_mixed or smaller.is_mixed)):
            return False
        pairs = ((larger, smaller), (smaller, larger))
        if any(evidence.is_near_scale(j, b.core) for a, b in pairs for j in a.members):
            return True
        if larger.is_mixed and smaller.is_mixed:
            return True
    elif len(smaller) < FEWEST_ITEMS or not (
        smaller.is_run or turns > 2 or len(both) == evidence.width
    ):
        return False
    across = float(np.median(evidence.strengths(smaller.members, larger.members)))
    least, most = sorted(evidence.typical(group.members) for group in (larger, smaller))
    return turns > 4 or across >= RELATED * max(least, RELATED * most)


def _stands_alone(block: ColumnGroup, blocks: list[ColumnGroup], evidence: Evidence) -> bool:
    if block.families and block.core and len(block) > 4 and not block.is_mixed:
        return True
    least = 0.0 if block.families and block.core else 0.25
    if not block.families:
        is_apart = block.is_run or (block is blocks[0] and not block.is_mixed)
        is_apart &= bool(block.core) or 2 * len(block) >= max(len(other.core) for other in blocks)
        for numbered in [other for other in blocks if other.families and other.core][:1]:
            least = max(least, RELATED * evidence.typical(numbered.members))
            is_apart &= not block.is_mixed
        if not is_apart or len(block) <= FEWEST_ITEMS:
            return False
    return evidence.typical(block.members) >= max(least, evidence.chance(block.members[1:]))
