"""From any input to a Correlation."""

from collections.abc import Sequence
from typing import Any

from efakit.correlation.checks import check_independent
from efakit.correlation.estimate import CORRELATIONS, MISSING_RULES, estimate_correlations
from efakit.data.matrix import Correlation
from efakit.data.reading import read
from efakit.errors import OptionError, check_choice
from efakit.threads import serial_blas


@serial_blas
def correlate(
    data: Any,
    method: str = "auto",
    missing: str = "pairwise",
    *,
    items: Sequence[str] | None = None,
) -> Correlation:
    """Correlate the items.

    Parameters
    ----------
    data : path, table or array
    method : {"auto", "pearson"}
    missing : {"pairwise", "listwise"}
    items : sequence of str, optional
    """
    check_choice("correlation", method, CORRELATIONS)
    check_choice("missing-data rule", missing, MISSING_RULES)
    dataset = read(data, items=items)
    if isinstance(dataset, Correlation):
        return dataset
    estimate = estimate_correlations(dataset.values, dataset.items, method, missing)
    return Correlation.assemble(estimate, dataset.items, dataset.source, dataset)


def analysable(
    data: Any, method: str, missing: str, items: Sequence[str] | None, n_obs: float | None
) -> Correlation:
    """Correlations that a model can be fitted to."""
    correlation = correlate(data, method, missing, items=items)
    if (
        n_obs is not None
        and correlation.dataset is not None
        and n_obs != correlation.source.rows_read
    ):
        raise OptionError(
            f"n_obs is for a matrix, but these data were read as {correlation.source.rows_read:,} "
            "rows of answers. Leave it out or, if this is a matrix, check that it is square."
        )
    if correlation.dataset is None:
        correlation = correlation.with_n_obs(n_obs)
    estimate = correlation.estimate
    if estimate.log_determinant is None and (estimate.n_obs or float("inf")) > len(
        correlation.items
    ):
        check_independent(estimate.matrix, correlation.items)
    return correlation
