"""Rows with their groups, clusters and covariates, and each group's moments."""

from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from efakit.core.arrays import Bools, Floats, Ints, selected
from efakit.core.errors import DataError, OptionError
from efakit.core.notes import Note, counted, listing
from efakit.data.dataset import Dataset
from efakit.moments.checks import check_independent
from efakit.moments.correlation import Correlation
from efakit.moments.from_rows import estimate_correlations
from efakit.moments.groups import Group
from efakit.moments.margins import MomentError
from efakit.moments.rows import each_case
from efakit.options import Options

MOST_GROUPS = 200


@dataclass(frozen=True)
class Grouping:
    """The dataset's first columns are covariates. Each row's group and cluster are numbers."""

    dataset: Dataset
    n_covariates: int
    names: tuple[str | None, ...] = (None,)
    members: Ints | None = None
    clusters: Ints | None = None
    notes: tuple[Note, ...] = ()

    def rows(self, chosen: Ints) -> "Grouping":
        dataset = replace(self.dataset, table=None, identifiers=None).rows(chosen)
        return replace(
            self,
            dataset=replace(dataset, source=self.dataset.source),
            members=None if self.members is None else self.members[chosen],
            clusters=None if self.clusters is None else self.clusters[chosen],
        )

    def usable(self, missing: str) -> "Grouping":
        """Without the rows that say nothing, and with each cluster's together."""
        if self.members is None and self.clusters is None and not self.n_covariates:
            return self
        gaps = np.isnan(self.dataset.values[:, self.n_covariates :])
        kept = ~(gaps.any(axis=1) if missing == "listwise" else gaps.all(axis=1))
        if self.dataset.weights is not None:
            kept &= self.dataset.weights > 0
        chosen = np.flatnonzero(kept)
        if self.clusters is not None:
            chosen = chosen[self.clusters[chosen].argsort(kind="stable")]
        return self.rows(chosen)

    def of_items(self, ordered: tuple[str, ...] = ()) -> Dataset:
        m, dataset = self.n_covariates, self.dataset
        if self.members is not None and len(self.members):
            counts = np.bincount(self.members)
            dataset = replace(dataset, smallest_share=counts[counts > 0].min() / counts.sum())
        if not m and not ordered:
            return dataset
        values = np.ascontiguousarray(dataset.values[:, m:])
        return replace(
            dataset,
            values=values,
            items=dataset.items[m:],
            ordinal=ordered or None,
            covariates=dataset.values[:, :m] if m else None,
        )

    def one_row_a_case(self) -> "Grouping":
        dataset = self.dataset
        if dataset.weights is None or not dataset.are_frequencies:
            return self
        people = self.rows(each_case(dataset.weights, len(dataset.items)))
        return replace(people, dataset=replace(people.dataset, weights=None))

    def groups(
        self, pooled: Correlation, estimator: str, options: Options
    ) -> tuple[tuple[Group, ...], tuple[Note, ...]]:
        if self.members is None:
            group, notes = self._group(pooled, estimator, options, None)
            return (group,), notes
        merged, notes = self._merged(pooled)
        groups = []
        for number, name in enumerate(self.names):
            part = merged.rows(np.flatnonzero(self.members == number))
            try:
                group, own = part._group(pooled, estimator, options, name)
            except DataError as error:
                raise DataError(f"In the group {name}: {error}") from None
            groups.append(group)
            notes += tuple(replace(n, message=f"In the group {name}: {n.message}") for n in own)
        return tuple(groups), notes

    def _group(
        self, pooled: Correlation, estimator: str, options: Options, name: str | None
    ) -> tuple[Group, tuple[Note, ...]]:
        dataset, m, sample = self.dataset, self.n_covariates, pooled.estimate
        count, rows = len(dataset.values), sample.rows
        assert rows is not None
        ordinal = selected(pooled.items, rows.ordinal)
        if name is not None:
            if count <= len(dataset.items):
                raise DataError(
                    f"There are only {counted(count, 'usable row')} for {len(dataset.items):,} "
                    "variables. Merge it with another group, or leave it out with `where`."
                )
            items = replace(self.of_items(), ordinal=ordinal)
            sample = estimate_correlations(items, options.rules)
        whole = sample
        if m and not sample.is_latent:
            whole = estimate_correlations(dataset, options.rules)
        if (m or name is not None) and whole.coverage == 1 and not whole.is_latent:
            check_independent(whole.matrix, dataset.items, whole.deviations)
        by_pairs = is_of_pairs(estimator, options.missing)
        if sample.is_latent:
            try:
                group = Group.of_latent(sample, dataset.values[:, :m], estimator, by_pairs)
            except MomentError as error:
                culprits = [
                    dataset.items[j] for j in (*error.covariates, *(m + i for i in error.items))
                ]
                raise DataError(f"{error} This concerns {listing(culprits)}.") from None
            notes: tuple[Note, ...] = ()
        else:
            group, notes = Group.of(whole, sample, by_pairs)
        if name is not None:
            notes += tuple(note for note in sample.notes if note.code == "sparse_pairs")
        return replace(group, name=name, clusters=self._bounds()), notes

    def _bounds(self) -> Ints | None:
        if self.clusters is None:
            return None
        bounds = np.flatnonzero(np.r_[True, np.diff(self.clusters) != 0, True])
        if len(bounds) < 4:
            raise DataError(f"There are too few clusters for standard errors: {len(bounds) - 1}.")
        return bounds

    def _merged(self, pooled: Correlation) -> tuple["Grouping", tuple[Note, ...]]:
        """A category that some group never used joins its neighbour, in all of them."""
        rows = pooled.estimate.rows
        if rows is None or self.members is None or not rows.ordinal.any():
            return self, ()
        values, changes = self.dataset.values.copy(), {}
        for j in self.n_covariates + np.flatnonzero(rows.ordinal):
            if moves := _merge(values[:, j], self.members, len(self.names)):
                changes[self.dataset.items[j]] = f"{self.dataset.items[j]} ({', '.join(moves)})"
        message = (
            "Answers that some group never gave were merged with their neighbours in every group: "
            f"{listing(changes.values(), 30)}."
        )
        notes = (Note("merged_categories", message, tuple(changes)),) if changes else ()
        return replace(self, dataset=replace(self.dataset, values=values)), notes


def is_of_pairs(estimator: str, missing: str) -> bool:
    """Whether N is that of a typical pair of items, and not the number of rows."""
    if estimator in ("ml_residual", "ulsmv_standardised"):
        return missing != "fiml"
    return estimator == "ml" and missing == "pairwise"


def _merge(answers: Floats, members: Ints, n_groups: int) -> list[str]:
    """Merge in place, each time into the rarer neighbour; say what was done."""
    given = ~np.isnan(answers)
    moves: list[str] = []
    while True:
        levels, codes = np.unique(answers[given], return_inverse=True)
        counts = np.bincount(members[given] * len(levels) + codes, minlength=n_groups * len(levels))
        counts = counts.reshape(n_groups, -1)
        # An item that is constant in a group is refused by name, later.
        if counts.all() or (np.count_nonzero(counts, axis=1) < 2).any():
            return moves
        totals = counts.sum(axis=0)
        lost = min(np.flatnonzero(~counts.all(axis=0)), key=totals.__getitem__)
        beside = [j for j in (lost - 1, lost + 1) if 0 <= j < len(levels)]
        kept = min(beside, key=totals.__getitem__)
        answers[answers == levels[lost]] = levels[kept]
        moves.append(f"{levels[lost]:g} with {levels[kept]:g}")


def grouped(
    dataset: Dataset, n_covariates: int, group: str | None, cluster: str | None
) -> Grouping:
    """Rows that lack a group, a cluster or a covariate are counted and left out."""
    rows = Grouping(dataset, n_covariates)
    lacking: dict[str, Bools] = {
        name: np.isnan(dataset.values[:, j]) for j, name in enumerate(dataset.items[:n_covariates])
    }
    if group is not None:
        members, names = categories_of(dataset, group, "group")
        if not 2 <= len(names) <= MOST_GROUPS:
            raise DataError(
                f"{group} has {counted(len(names), 'different value')}, and a model takes 2 to "
                f"{MOST_GROUPS} groups."
            )
        rows, lacking[group] = replace(rows, names=names, members=members), members < 0
    if cluster is not None:
        clusters = categories_of(dataset, cluster, "cluster")[0]
        rows, lacking[cluster] = replace(rows, clusters=clusters), clusters < 0
    if culprits := [name for name, absent in lacking.items() if absent.any()]:
        dropped = np.logical_or.reduce(list(lacking.values()))
        message = (
            f"Left out: {counted(int(dropped.sum()), 'row')} with no value for "
            f"{' or '.join(culprits)}."
        )
        rows = replace(rows.rows(np.flatnonzero(~dropped)), notes=(Note("rows_left_out", message),))
    return rows


def categories_of(dataset: Dataset, column: str, role: str) -> tuple[Ints, tuple[str, ...]]:
    """Each row's place among the column's sorted labels, or −1 if it has none; and the labels."""
    table = dataset.table
    if not isinstance(column, str):
        raise OptionError(f"`{role}` is the name of a column.")
    if column in dataset.items:
        raise OptionError(f"{column} cannot be both the {role} and a variable of the model.")
    if table is None or column not in table.names:
        close = get_close_matches(column, table.names if table else [], 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise OptionError(f"There is no column {column} to take the {role} from.{hint}")
    j = table.names.index(column)
    codes, values = pd.factorize(table.texts[j] if j in table.texts else table.numbers[:, j])
    texts = [_spelled(value) for value in values]
    absent = {"", *(_spelled(code) for code in dataset.source.options.get("missing_codes") or ())}
    labels = {_spelled(value): label for value, label in table.value_labels.get(column, {}).items()}
    texts = ["" if text in absent else labels.get(text, text) for text in texts]
    names = sorted(set(texts) - {""})
    if not pd.isna(numbers := pd.to_numeric(np.array(names, object), errors="coerce")).any():
        names = [names[place] for place in numbers.argsort(kind="stable")]
    places = {name: place for place, name in enumerate(names)}
    return np.array([*(places.get(text, -1) for text in texts), -1])[codes], tuple(names)


def _spelled(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value).strip()
