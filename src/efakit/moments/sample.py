"""A correlation matrix and what is known of its origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import DataError
from efakit.core.limits import check_dense
from efakit.core.linalg.dense import log_determinant
from efakit.core.notes import Note
from efakit.moments.rows import AnswerRows
from efakit.moments.summary import Summary
from efakit.moments.wide import Wide


@dataclass(frozen=True)
class SampleMoments:
    """For `wide` data nothing is `stored`, and `matrix` is computed only if it is asked for."""

    stored: Floats | None
    n_obs: float | None
    method: str = "given"
    missing: str | None = None
    rows_used: int | None = None
    means: Floats | None = None
    deviations: Floats | None = None
    notes: tuple[Note, ...] = ()
    rows: AnswerRows | None = None
    coverage: float = 1.0  # the share of the sample that a typical pair of items has
    sampling_weights: bool = False
    wide: Wide | None = None
    summary: Summary | None = None  # in place of the rows, if they were streamed

    @property
    def basis(self) -> AnswerRows | Summary | None:
        """Whichever holds the moments and the tables."""
        return self.rows or self.summary

    @cached_property
    def matrix(self) -> Floats:
        if self.stored is not None:
            return self.stored
        if self.wide is None or self.wide.root is None:
            raise DataError(
                "A saved result of wide data holds no correlations. Refit it to the rows."
            )
        check_dense(
            self.n_items,
            3,
            "This",
            "Use MINRES, which needs none, and read `loadings`, `scores` or the summary; or "
            "choose fewer items.",
        )
        return self.wide.root @ self.wide.root.T

    @property
    def n_items(self) -> int:
        sized = self.means if self.stored is None else self.stored
        assert sized is not None
        return len(sized)

    def eigenvalues(self) -> Floats:
        """Descending; for wide data, only those that can differ from zero."""
        return self.wide.eigenvalues if self.wide else np.linalg.eigvalsh(self.matrix)[::-1]

    @cached_property
    def log_determinant(self) -> float | None:
        """None unless the matrix is positive definite."""
        return None if self.wide else log_determinant(self.matrix)

    @property
    def is_latent(self) -> bool:
        return self.method in ("polychoric", "mixed")
