"""Give each factor one scale: a unit variance, or a marker whose loading is 1.

Rescaling a factor multiplies each parameter by a power of the same number. The two ways give the
same model if every constraint survives that: fixed values are 0, and tied parameters have the
same powers.
"""

from collections import Counter
from collections.abc import Collection, Mapping

from efakit.core.errors import ModelError
from efakit.core.notes import Note, listing
from efakit.model.expressions import names_in
from efakit.model.syntax import Model
from efakit.model.terms import Key
from efakit.model.ties import Draft

_POWERS = {"=~": (-1, 1), "~": (1, -1), "~~": (1, 1), "~1": (1, 0)}  # of lhs's and rhs's scales


def _loadings(model: Model) -> dict[str, list[Key]]:
    loadings: dict[str, list[Key]] = {factor: [] for factor in model.factors}
    for lhs, op, rhs, _, _ in model.terms:
        if op == "=~" and rhs:
            loadings[lhs].append((lhs, op, rhs))
    return loadings


def scale_as_lavaan(draft: Draft, model: Model, markers: Mapping[str, str]) -> None:
    """Fix each first loading, or the one that `markers` names, unless it has a value or NA*."""
    for factor, indicator in markers.items():
        if (factor, "=~", indicator) not in draft.places:
            raise ModelError(
                f"{indicator} cannot be the marker of {factor}: it does not load on it."
            )
    for factor, loadings in _loadings(model).items():
        if loadings:
            _fix_marker(draft, (factor, "=~", markers.get(factor, loadings[0][2])))


def _fix_marker(draft: Draft, marker: Key) -> None:
    for row in draft.rows(marker):
        if row not in draft.freed:
            draft.fix(row, 1.0)


def scale_by_default(draft: Draft, model: Model, prefer_markers: bool) -> tuple[Note, ...]:
    """Use unit variances wherever they give the same model as lavaan's markers."""
    return _Scaling(draft, model).apply(prefer_markers)


class _Scaling:
    def __init__(self, draft: Draft, model: Model) -> None:
        self.draft, self.model, self.loadings = draft, model, _loadings(model)
        self.own_variance = {t.lhs for t in model.terms if t.lhs == t.rhs and t.op == "~~"}
        # What the constraints say about each factor's scale:
        self.pinned: set[str] = set()  # it matters, so unit variances would change the model
        self.shared: set[str] = set()  # it must be the same in all groups
        self.scaled: set[str] = set()  # a fixed loading gives it
        self.fixed_loading: set[str] = set()  # a loading is fixed at neither 0 nor 1
        self.fixed_covariance: set[str] = set()  # a covariance with a factor is fixed away from 0
        self._read_fixed_values()
        self._read_ties()

    def apply(self, prefer_markers: bool) -> tuple[Note, ...]:
        draft = self.draft
        by_variance = {name for name in self.loadings if any(self._values((name, "~~", name)))}
        markers = {name: self._marker(name) for name in self.loadings if name not in by_variance}
        units = self._unit_factors(markers)
        # A loading tied to that of a factor with a fixed variance already carries a scale.
        anchored = {
            draft.tied_to(row)[0]
            for factor in by_variance
            for key in self.loadings[factor]
            for row in draft.rows(key)
        }
        for factor, marker in markers.items():
            is_kept = factor in self.fixed_loading or factor in self.fixed_covariance
            if factor in units and (is_kept or not (prefer_markers and marker)):
                rows = draft.rows((factor, "~~", factor))
                for row in rows[:1] if factor in self.shared else rows:
                    draft.fix(row, 1.0)
            elif marker and draft.tied_to(draft.places[marker])[0] not in anchored:
                _fix_marker(draft, marker)
        for factor in by_variance - self.shared - self.pinned - self.fixed_loading:
            self._mark_unscaled_groups(factor)
        return self._notes([factor for factor in markers if factor in units])

    def _values(self, key: Key) -> list[float | None]:
        return self.draft.values[self.draft.places[key] :: len(self.draft.keys)]

    def _factors_in(self, key: Key) -> list[tuple[str, int]]:
        """The factors whose scales a parameter depends on, with their powers."""
        pairs = zip((key[0], key[2]), _POWERS.get(key[1], (0, 0)), strict=True)
        return [(name, power) for name, power in pairs if power and name in self.loadings]

    def _read_fixed_values(self) -> None:
        draft = self.draft
        fixed = {draft.key(row) for row, value in enumerate(draft.values) if value}
        if not fixed:
            return
        plain = {term[:3] for term in self.model.terms if len(term.values) == 1}
        means = {term.lhs for term in self.model.terms if term.op == "~1"}
        for key in fixed:
            lhs, op, rhs = key
            values, factors = self._values(key), [name for name, _ in self._factors_in(key)]
            if op == "=~" and all(values) and (1.0 in values or lhs in self.own_variance):
                self.scaled.add(lhs)
            if op == "=~" and key in plain and factors == [lhs] and lhs not in self.scaled:
                self.fixed_loading.add(lhs)
            elif op == "~~" and key in plain and lhs != rhs and len(factors) == 2:
                self.fixed_covariance.update(factors)
            elif lhs != rhs:
                self.pinned.update(factors)
        # A growth factor has a mean, and times for loadings: its variance is what is asked for.
        for factor in self.fixed_loading & means:
            if all(None not in self._values(key) for key in self.loadings[factor]):
                self.pinned.add(factor)

    def _read_ties(self) -> None:
        draft = self.draft
        for rows in draft.tied_sets():
            if draft.values[rows[0]] == 0:
                continue
            overall: Counter[tuple[str, int]] = Counter()
            groups: dict[str, set[int]] = {}
            for row in rows:
                powers: dict[str, int] = {}
                for factor, power in self._factors_in(draft.key(row)):
                    powers[factor] = powers.get(factor, 0) + power
                    groups.setdefault(factor, set()).add(row // len(draft.keys))
                overall.update(powers.items())
            self.pinned.update(name for (name, _), count in overall.items() if count < len(rows))
            self.shared.update(name for name, found in groups.items() if len(found) > 1)

    def _marker(self, factor: str) -> Key | None:
        """The loading to fix if the factor needs a marker, unless the user has seen to that."""
        loadings = self.loadings[factor]
        if factor in self.scaled:
            # 'x1 + 1*x2 + 1*x3' is how lavaan's users write equal loadings.
            n_ones = sum(1.0 in self._values(key) for key in loadings)
            if n_ones < 2 or factor in self.own_variance:
                return None
        for key in loadings:
            if any(value != 0 for value in self._values(key)):
                return None if self.draft.freed.issuperset(self.draft.rows(key)) else key
        return None

    def _unit_factors(self, markers: Mapping[str, Key | None]) -> set[str]:
        draft = self.draft
        used = {name for _, expression in self.model.defined for name in names_in(expression)}
        reported = {
            draft.tied_to(row)[0] for row, label in enumerate(draft.labels) if label in used
        }
        units = {
            factor
            for factor, marker in markers.items()
            if self._can_be_unit(factor) and (not marker or self._can_be_free(marker, reported))
        }
        # A marker is a fixed path, so it pins any other factor that it or its ties involve.
        waiting = [factor for factor in markers if factor not in units]
        seen: set[int] = set()
        while waiting and units:
            marker = markers[waiting.pop()]
            for row in draft.rows(marker) if marker else ():
                if (rows := draft.tied_to(row))[0] not in seen:
                    seen.add(rows[0])
                    involved = {name for at in rows for name, _ in self._factors_in(draft.key(at))}
                    waiting += involved & units
                    units -= involved
        return units

    def _can_be_unit(self, factor: str) -> bool:
        if factor in self.pinned or factor in self.scaled or factor in self.own_variance:
            return False
        if not self.loadings[factor] and factor in self.fixed_covariance:
            return False
        return 0.0 not in self._values((factor, "~~", factor))

    def _can_be_free(self, marker: Key, reported: Collection[int]) -> bool:
        draft = self.draft
        rows = draft.rows(marker)
        heads = {draft.tied_to(row)[0] for row in rows}
        if not (draft.freed.isdisjoint(rows) and heads.isdisjoint(reported)):
            return False
        # A marker is 1 in every group, which is a constraint once the groups share a scale.
        return marker[0] not in self.shared or len(heads) == 1

    def _mark_unscaled_groups(self, factor: str) -> None:
        """For a variance that is fixed in only some groups, with nothing to link the others."""
        if factor not in self.scaled and (marker := self._marker(factor)):
            variances = self._values((factor, "~~", factor))
            for row, variance in zip(self.draft.rows(marker), variances, strict=True):
                if not variance and row not in self.draft.freed:
                    self.draft.fix(row, 1.0)

    def _notes(self, units: list[str]) -> tuple[Note, ...]:
        notes = []
        if names := [factor for factor in units if factor in self.fixed_loading]:
            message = (
                f"The scale of {listing(names)} is fixed twice, by a loading and by a variance of "
                f"1, which constrains the model. To free the variance, add '{names[0]} ~~ "
                f"NA*{names[0]}'."
            )
            notes.append(Note("scale_fixed_twice", message))
        if names := [factor for factor in units if factor in self.fixed_covariance]:
            message = (
                f"The variance of {listing(names)} is 1, and the fixed covariance is on that "
                "scale. lavaan would fix the first loading instead: for that, write 1* before it."
            )
            notes.append(Note("unit_variances", message))
        return tuple(notes)
