"""The table of extraction methods."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from efakit.core.arrays import Floats
from efakit.core.errors import check_choice
from efakit.extraction.gls import generalised_least_squares
from efakit.extraction.minres import minres, minres_columns, minres_stack
from efakit.extraction.ml import maximum_likelihood
from efakit.extraction.principal import principal_axis, principal_components
from efakit.extraction.solution import Extraction, ExtractionTask


@dataclass(frozen=True)
class Method:
    """An extraction method and how reports name it."""

    solve: Callable[[ExtractionTask], Extraction]
    label: str
    needs_inverse: bool = False
    solve_stack: Callable[[ExtractionTask, Floats], Floats] | None = None

    def solve_each(self, request: ExtractionTask, matrices: Floats) -> Floats:
        """The loadings of each of a stack of matrices, leaving out any that do not converge."""
        if self.solve_stack is not None:
            return self.solve_stack(request, matrices)
        solutions = [self.solve(replace(request, correlations=matrix)) for matrix in matrices]
        found = [solution.loadings for solution in solutions if solution.converged]
        return np.reshape(found, (len(found), matrices.shape[1], request.n_factors))


METHODS = {
    "minres": Method(minres, "minimum residuals (MINRES)", solve_stack=minres_stack),
    "minres_columns": Method(minres_columns, "minimum residuals (MINRES) by column updating"),
    "ml": Method(maximum_likelihood, "maximum likelihood", needs_inverse=True),
    "paf": Method(principal_axis, "principal axis factoring"),
    "gls": Method(generalised_least_squares, "generalised least squares", needs_inverse=True),
    "pca": Method(principal_components, "principal components"),
}


def method_named(name: object) -> Method:
    return METHODS[check_choice("method", name, METHODS)]
