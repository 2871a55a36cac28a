"""The results that need no method of their own: each is a record that prints."""

from efakit.analyses.bootstrapping import BootstrapRecord
from efakit.analyses.comparing import ComparisonRecord
from efakit.analyses.confirming import ConfirmationRecord
from efakit.analyses.fit import FitRecord
from efakit.analyses.reliability import ReliabilityRecord
from efakit.analyses.retaining import RetentionRecord
from efakit.analyses.reviewing import ReviewRecord
from efakit.analyses.screening import ScreeningRecord
from efakit.analyses.standard_errors import StandardErrorsRecord
from efakit.api.printable import Printable


class Fit(Printable, FitRecord):
    """How well Σ = ΛΦΛ′ + Ψ reproduces the observed matrix. No rotation changes it.

    A statistic that is not valid for the input is None, and `notes` says why.

    Attributes
    ----------
    discrepancy : float
        F = ln|Σ| − ln|S| + tr(SΣ⁻¹) − p.
    chi_square, df, p_value
        The test that `test` names: by default the scaled and shifted one, which is `adjusted`.
        `tests` has the others.
    chi_square_bartlett, p_value_bartlett
        N·F with Bartlett's correction, as SPSS, factanal and psych print it.
    rmsea, rmsea_lower, rmsea_upper
        RMSEA and its 90% interval, in the `index_form`: by default the robust one.
    cfi, tli, srmr, log_likelihood, aic, bic
        As in lavaan.
    """


class Comparison(Printable, ComparisonRecord):
    """What `compare` returns.

    Attributes
    ----------
    results : tuple of Result
    same_fit : bool
        Whether all imply the same matrix, as rotations of one solution do.
    chi_square_difference, df_difference, p_value
        The test of a nested pair; otherwise None.
    notes : tuple of Note
    """


class Confirmation(Comparison, ConfirmationRecord):
    """What `confirm` returns: the comparison of one pattern under both geometries.

    Attributes
    ----------
    model : dict
        Each factor's items, as `cfa` takes them.
    oblique, orthogonal : ConstrainedResult or None
        None for a model that is not identified; a note then says so.
    """


class Bootstrap(Printable, BootstrapRecord):
    """Intervals, from replicates aligned with the estimate in order and sign.

    `loadings`, `phi` and `communalities` each have a `_lower`, an `_upper` and an `_se` table.

    Attributes
    ----------
    result : Result
        The estimate.
    n, n_failed : int
        The replicates drawn, and those that could not be fitted and were left out.
    level : float
    replicates : Replicates
        The aligned `loadings` and `phi`, as stacks of arrays.
    """


class StandardErrors(Printable, StandardErrorsRecord):
    """Delta-method standard errors of the standardised solution.

    Attributes
    ----------
    loadings, phi : DataFrame
    robust : bool
        Whether they are of the sandwich form, which does not assume normal data.
    """


class Review(Printable, ReviewRecord):
    """What `review` returns.

    Attributes
    ----------
    table : DataFrame
        Each item's main `factor`, its `loading` there, and its `second` largest loading.
    weak : tuple of str
        Items that reach `threshold` on no factor.
    cross_loading : tuple of str
        Items that reach it on more than one, not counting a general factor.
    thin_factors : tuple of str
        Factors on which fewer than three items reach it.
    """


class Reliability(Printable, ReliabilityRecord):
    """What `reliability` returns. What is undefined is None, and `notes` says why.

    Attributes
    ----------
    omega_total, omega_hierarchical, alpha : float or None
        For the sum of all items, with `reversed_items` reversed.
    has_total : bool
        Whether the factors share a general one, so that this sum is worth reporting.
    basis : str
        "answers" if the sums are those of the answers, and "correlations" if they are those of
        standardised or latent items.
    reversed_items : tuple of str
        Those that load negatively on the general factor or, without one, on their main factor.
    table : DataFrame
        One row a factor: the `items` that load most on it, those `reversed` because they load
        negatively, the `omega` (total) and `alpha` of their sum, and the factor's `determinacy`.
    score_correlations : DataFrame
        The correlations of the regression scores, which differ from those of the factors.
    """


class Retention(Printable, RetentionRecord):
    """What `retain` returns. Models are fitted when a rule that needs them is first read.

    Attributes
    ----------
    parallel : ParallelAnalysis
        Every observed eigenvalue, with the null's mean and percentiles.
    """


class Screening(Printable, ScreeningRecord):
    """What `screen` returns. What cannot be computed is None, and `notes` says why.

    Attributes
    ----------
    items : DataFrame
        One row an item: `missing`, `mean`, `sd`, `skew`, `floor`, `ceiling`, `categories`,
        `smallest_category`, `kmo` and `smc`. A matrix has the last two only.
    kmo : float
        The Kaiser–Meyer–Olkin measure of sampling adequacy.
    bartlett_chi_square, bartlett_df, bartlett_p_value
        Bartlett's test of sphericity, on Pearson correlations.
    close_pairs : DataFrame
        `item_1`, `item_2` and `correlation`, where that is .9 or more in size.
    dependencies : tuple of Dependency
        One for each eigenvalue within .02 of zero.
    complete_rows : int
        The number of rows behind `mardia` and `outliers`.
    mardia : Mardia
    outliers : DataFrame
        The squared Mahalanobis `distance` and `p_value` where p < .001, by row index.
    straight_liners : Index
        The rows with the same answer to every item answered.
    """
