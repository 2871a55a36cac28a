"""Columns that stand apart from a block by name, scale or place: items, or background?"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

from efakit.data.cleaning.derived import TOTAL, is_a_sum
from efakit.data.cleaning.evidence import CLOSELY_RELATED, RELATED, Evidence
from efakit.data.cleaning.families import is_sentence, sounds_like_background, sounds_like_summary
from efakit.data.cleaning.groups import FEWEST_ITEMS, ColumnGroup
from efakit.data.table import RawTable

_EDGE = 4  # columns at each end of a block without numbered names, which may be background


class _Claim(Enum):
    """How good a column's claim to be an item is, before its correlations are looked at."""

    NONE = "it is out"
    POOR = "it must be closely related to the items, and beyond chance"
    WEAK = "it must be related to them"
    FAIR = "it is out only if it is clearly unrelated"
    GOOD = "it is out only if a large sample shows no relation at all"
    SURE = "it is in"


_UNRELATED = "hardly correlates with the items"


@dataclass
class Strays:
    """Adds to `reasons` and to `doubtful` as it goes."""

    names: Sequence[str]
    evidence: Evidence
    table: RawTable
    categories: list[float]  # where columns of unordered words stand among these
    reasons: dict[int, str]
    doubtful: set[int] = field(default_factory=set)

    def is_hinted(self, j: int) -> bool:
        texts = filter(None, (self.names[j], self.table.labels.get(self.names[j])))
        return any(sounds_like_background(t, not self.evidence.is_coarse[j]) for t in texts)

    def trimmed(self, columns: list[int]) -> list[int]:
        """Without the columns at either end whose name or type marks them as background."""
        kept = list(columns)
        for end in (0, -1):
            while kept and (self.is_hinted(kept[end]) or self._is_nominal(kept[end], columns)):
                del kept[end]
        return kept or columns

    def place(self, blocks: list[ColumnGroup]) -> None:
        """Judge every column that is not at the heart of a block, and update the members."""
        hearts = [self._heart(block) for block in blocks]
        home = {j: at for at, block in enumerate(blocks) for j in block.members}
        settled = {j for heart in hearts for j in heart}.union(self.reasons)
        pending = [j for j in range(len(self.names)) if j not in settled]
        kept = [list(heart) for heart in hearts]
        # Measures first: age, once it is out, shows where the background columns stand.
        for j in sorted(pending, key=self.evidence.is_rating.__getitem__):
            at = home[j] if j in home else self._nearest(j, blocks)
            if reason := self._judged(j, hearts[at], blocks[at]):
                self.reasons[j] = reason
            else:
                kept[at].append(j)
        for block, members in zip(blocks, kept, strict=True):
            block.members = sorted(members)

    def _heart(self, block: ColumnGroup) -> list[int]:
        is_coarse = self.evidence.is_coarse
        heart = block.core or [j for j in block.members if not is_coarse[j]] or block.members
        if block.core and not block.families and len(block) < len(self.names):
            edge = min(_EDGE, (len(heart) - FEWEST_ITEMS) // 4)
            return heart[edge : -edge or None] if edge > 0 else heart
        return heart

    def _nearest(self, j: int, blocks: list[ColumnGroup]) -> int:
        is_near = (bool(b.core) and self.evidence.is_near_scale(j, b.core) for b in blocks)
        return next((at for at, near in enumerate(is_near) if near), 0) if blocks[1:] else 0

    def _is_nominal(self, j: int, items: Sequence[int]) -> bool:
        """SPSS may call any variable with few values nominal, so the items must not be."""
        return self.names[j] in self.table.nominal and (
            2 * sum(self.names[k] in self.table.nominal for k in items) < len(items)
        )

    def _judged(self, j: int, heart: list[int], block: ColumnGroup) -> str | None:
        """The reason to leave a column out, or None."""
        evidence, (claim, reason) = self.evidence, self._claim(j, heart, block)
        others = (
            [k for k in block.members if k not in self.reasons] if j in block.members else heart
        )
        strength, typical = float(evidence.strengths([j], others)[0]), evidence.typical(heart)
        chance = evidence.chance(others)
        is_related = strength >= RELATED * typical
        is_unrelated = strength < min(chance, RELATED * typical - evidence.error)
        could_be_a_sum = j not in block.members or not evidence.is_rating[j]
        if could_be_a_sum and strength > 1.1 * typical and is_a_sum(evidence, j, heart):
            return TOTAL
        is_in = {
            _Claim.NONE: False,
            _Claim.POOR: strength >= max(chance, CLOSELY_RELATED * typical),
            _Claim.WEAK: is_related,
            _Claim.FAIR: not is_unrelated,
            _Claim.GOOD: not (is_unrelated and chance < 0.2 * typical),
            _Claim.SURE: True,
        }[claim]
        is_plain = strength > chance and (is_related or claim in (_Claim.GOOD, _Claim.SURE))
        if is_in and not is_plain and (claim is not _Claim.SURE or is_unrelated):
            self.doubtful.add(j)
        return None if is_in else reason

    def _claim(self, j: int, heart: list[int], block: ColumnGroup) -> tuple[_Claim, str]:
        evidence = self.evidence
        in_family = any(j in family for family in block.families)
        on_scale = (
            evidence.is_near_scale(j, block.core) if block.core else not evidence.is_coarse[j]
        )
        is_other_kind = bool(block.core) != evidence.is_rating[j] and not on_scale
        is_embedded = all({j + side, j + 2 * side} & set(block.members) for side in (-1, 1))
        is_cut_off, is_near_others = self._company(j, heart)
        if self._is_nominal(j, heart) and not in_family:
            return _Claim.NONE, "nominal in SPSS"
        if self.is_hinted(j) and not (is_embedded and on_scale):
            return (
                _Claim.POOR if on_scale and block.core else _Claim.NONE,
                "background, by its name",
            )
        if in_family:
            is_suspect = not is_embedded and (is_other_kind or is_near_others)
            return _Claim.FAIR if is_suspect or is_cut_off else _Claim.SURE, _UNRELATED
        if block.is_numbered and block.core and sounds_like_summary(self.names[j]):
            return _Claim.NONE, TOTAL
        if block.is_numbered and block.core and evidence.tally.distinct[j] == 2:
            on_scale = any(evidence.spans[k] == evidence.spans[j] for k in heart)
        if (
            block.core
            and not on_scale
            and (block.is_numbered or is_other_kind)
            and j not in block.members
        ):
            return _Claim.NONE, "not on the items' scale"
        if not block.core and evidence.has_few_values[j] and not is_embedded:
            return _Claim.POOR, "a code with few values"
        if not block.core:
            if not on_scale:
                return _Claim.FAIR if is_embedded else _Claim.WEAK, _UNRELATED
            is_count = not evidence.tally.fractions[j] and evidence.tally.fractions[heart].all()
            return _Claim.FAIR if block.is_numbered and is_count else _Claim.SURE, _UNRELATED
        if is_embedded and not is_cut_off:
            return _Claim.SURE, _UNRELATED
        if block.is_numbered or is_cut_off or (self._is_odd_name(j, heart) and not on_scale):
            return _Claim.WEAK if on_scale else _Claim.POOR, _UNRELATED
        if is_near_others or self._is_odd_name(j, heart):
            return (
                _Claim.GOOD if on_scale else _Claim.FAIR if block.is_mixed else _Claim.WEAK,
                _UNRELATED,
            )
        return _Claim.SURE, _UNRELATED

    def _company(self, j: int, heart: list[int]) -> tuple[bool, bool]:
        """Whether a column that is out stands between it and the block, or just on its side."""
        if heart[0] < j < heart[-1]:
            return False, False
        out: list[float] = [
            k for k, why in self.reasons.items() if why != TOTAL and "copy" not in why
        ]
        out += self.categories
        side = [k for k in out if (k < heart[0] if j < heart[0] else k > heart[-1])]
        return any(j < k < heart[0] or heart[-1] < k < j for k in side), bool(side)

    def _is_odd_name(self, j: int, heart: list[int]) -> bool:
        """Whether it has a word or two for a name, where the items have sentences."""
        sentences = sum(is_sentence(self.names[k]) for k in heart)
        return sentences > 0.8 * len(heart) and not is_sentence(self.names[j])
