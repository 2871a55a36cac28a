"""A parameter table in the making: its values, its labels, and the ties between its rows."""

from collections.abc import Collection, Iterable, Mapping

from efakit.core.errors import ModelError, check_choice, suggestion
from efakit.model.syntax import Model
from efakit.model.terms import FREE, Key, Term, is_reference, written

_KINDS = (
    "loadings",
    "intercepts",
    "thresholds",
    "residuals",
    "residual.covariances",
    "lv.variances",
    "lv.covariances",
    "means",
    "regressions",
)


class Draft:
    """Row `group * len(keys) + places[key]` is the parameter `key` in that group."""

    def __init__(self, defaults: Mapping[Key, float | None], n_groups: int) -> None:
        self.keys = list(defaults)
        self.places = dict(zip(self.keys, range(len(self.keys)), strict=True))
        self.n_groups = n_groups
        self.values = list(defaults.values()) * n_groups  # None is free
        self.labels = [""] * len(self.values)
        self.freed: set[int] = set()  # the rows with NA*
        self.ties: dict[int, list[int]] = {}  # tied rows share one list of them all

    def rows(self, key: Key) -> range:
        return range(self.places[key], len(self.values), len(self.keys))

    def key(self, row: int) -> Key:
        return self.keys[row % len(self.keys)]

    def tied_to(self, row: int) -> list[int]:
        return self.ties.get(row) or [row]

    def tied_sets(self) -> list[list[int]]:
        return [rows for row, rows in self.ties.items() if row == rows[0]]

    def write(self, term: Term) -> None:
        """A parameter that the model mentions is free, unless it is given a value."""
        rows = self.rows(term[:3])
        for entries in (term.values, term.labels):
            if len(entries) not in (0, 1, self.n_groups):
                raise ModelError(
                    f"c() in '{term}' has {len(entries)} entries, but needs one for each group: "
                    f"{self.n_groups}."
                )
        for group, row in enumerate(rows):
            value = term.values[group % len(term.values)] if term.values else None
            self.values[row] = value if isinstance(value, float) else None
            if value == FREE:
                self.freed.add(row)
            if term.labels:
                self.labels[row] = term.labels[group % len(term.labels)] or ""

    def tie(self, first: int, second: int) -> None:
        larger, smaller = (self.ties.setdefault(row, [row]) for row in (first, second))
        if larger is smaller:
            return
        if len(larger) < len(smaller):
            larger, smaller = smaller, larger
        larger += smaller
        self.ties.update(dict.fromkeys(smaller, larger))

    def fix(self, row: int, value: float) -> None:
        """Fix a free row, and those tied to it."""
        if self.values[row] is None:
            for other in self.tied_to(row):
                self.values[other] = value

    def spread_fixed_values(self) -> None:
        """A tie to a fixed parameter fixes both."""
        for rows in self.tied_sets():
            fixed = {value: row for row in rows if (value := self.values[row]) is not None}
            if len(fixed) > 1:
                (a, first), (b, second), *_ = fixed.items()
                raise ModelError(
                    f"'{written(self.key(first))}' is fixed at {a:g}, but is also equal to "
                    f"'{written(self.key(second))}', which is fixed at {b:g}. Keep one."
                )
            for value in fixed:
                for row in rows:
                    self.values[row] = value


def equal_kinds(equal: Iterable[str], n_groups: int) -> frozenset[str]:
    kinds = frozenset(check_choice("equal", kind, _KINDS) for kind in _listed(equal))
    if kinds and n_groups == 1:
        raise ModelError("`equal` makes parameters equal across groups, but there is one group.")
    return kinds


def _listed(entries: Iterable[str]) -> Iterable[str]:
    return [entries] if isinstance(entries, str) else entries


def _squeezed(name: str) -> str:
    return "".join(name.replace("`", "").split())


def _by_spelling(keys: Iterable[Key]) -> dict[str, Key]:
    spellings = {}
    for key in keys:
        spellings[_squeezed("".join(key))] = key
        if key[1] == "~~":
            spellings[_squeezed("".join(key[::-1]))] = key
    return spellings


def partial_keys(draft: Draft, partial: Iterable[str]) -> set[Key]:
    entries = [str(entry) for entry in _listed(partial)]
    spellings = _by_spelling(draft.keys) if entries else {}
    for entry in entries:
        if _squeezed(entry) not in spellings:
            raise ModelError(
                f"{entry!r}, in `partial`, is not a parameter of the model."
                f"{suggestion(_squeezed(entry), spellings)} Write, for example, 'F =~ x2', "
                "'x3 ~ 1' or 'x | t1'."
            )
    return {spellings[_squeezed(entry)] for entry in entries}


def tie_labels(draft: Draft, model: Model) -> None:
    """Apply repeated labels, equal("F=~x2") and ==."""
    if not any(draft.labels):
        return
    first_rows: dict[str, int] = {}
    for row, label in enumerate(draft.labels):
        if label and first_rows.setdefault(label, row) != row:
            draft.tie(first_rows[label], row)
    references = [label for label in first_rows if is_reference(label)]
    spellings = _by_spelling(draft.keys) if references else {}
    for label in references:
        draft.tie(_referred_row(draft, label, spellings), first_rows[label])
    for label, other in model.equalities:
        row = first_rows[label]
        if isinstance(other, str):
            draft.tie(row, first_rows[other])
        elif draft.values[row] in (None, other):
            draft.values[row] = other
        else:
            raise ModelError(f"{label} is given twice, with different values. Keep one.")


def _referred_row(draft: Draft, label: str, spellings: Mapping[str, Key]) -> int:
    """lavaan's names are for the first group, unless they end as in 'F=~x2.g2'."""
    name = _squeezed(label)
    if name in spellings:
        return draft.places[spellings[name]]
    name, _, number = name.rpartition(".g")
    if name in spellings and number in map(str, range(1, draft.n_groups + 1)):
        return draft.rows(spellings[name])[int(number) - 1]
    raise ModelError(f"{label!r}, in equal(), is not a parameter of the model.")


def tie_groups(
    draft: Draft, factors: Collection[str], equal: frozenset[str], exempt: Collection[Key]
) -> list[range]:
    """Tie like-named parameters, except where the user's labels decide. Returns their rows."""
    tied = []
    for key in draft.keys:
        rows = draft.rows(key)
        is_equal = _kind(key, factors) in equal and key not in exempt
        if is_equal and not any(draft.labels[row] for row in rows):
            tied.append(rows)
            for row in rows[1:]:
                draft.tie(rows[0], row)
    return tied


def _kind(key: Key, factors: Collection[str]) -> str | None:
    lhs, op, rhs = key
    is_latent = lhs in factors or rhs in factors
    if op == "~1":
        return "means" if is_latent else "intercepts"
    if op == "~~" and lhs == rhs:
        return "lv.variances" if is_latent else "residuals"
    if op == "~~":
        return "lv.covariances" if is_latent else "residual.covariances"
    return {"=~": "loadings", "~": "regressions", "|": "thresholds"}.get(op)
