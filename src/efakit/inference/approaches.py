"""Which test of fit and which standard errors are valid for which correlations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from efakit.core.notes import Note
from efakit.moments.incomplete import MOST_SATURATED
from efakit.moments.sample import SampleMoments

# With less of the sample than this in a typical pair, N·F rejects true models too often.
_LEAST_COVERAGE = 0.95
MOST_ADJUSTED_ITEMS = 500


@dataclass(frozen=True)
class Approach:
    """`likelihood` says whose it is, if there is one, and otherwise `reason` says why not.

    The `test` is the adjusted one, N·F as it is or corrected for a small sample, or none.
    """

    test: Literal["adjusted", "plain", "corrected", "none"]
    likelihood: Literal["moments", "answers"] | None
    reason: str = ""


# The first that applies is taken.
_NO_LIKELIHOOD: list[tuple[Callable[[SampleMoments], bool], str]] = [
    (lambda s: s.is_latent, "on polychoric or polyserial correlations"),
    (lambda s: s.method == "kendall", "on Kendall's correlations"),
    (lambda s: s.sampling_weights, "with sampling weights"),
    (lambda s: s.missing == "impute" and s.coverage < 1, "on imputed answers"),
    (
        lambda s: s.missing != "fiml" and s.coverage < _LEAST_COVERAGE,
        "with this many answers deleted pairwise",
    ),
]


def approach_to(sample: SampleMoments, is_plain: bool = False) -> Approach:
    """If it `is_plain`, it follows other programs wherever N·F is a chi-square for normal data."""
    reason = next((reason for applies, reason in _NO_LIKELIHOOD if applies(sample)), "")
    can_adjust = sample.has_sampling and sample.n_items <= MOST_ADJUSTED_ITEMS
    if reason:
        return Approach("adjusted" if can_adjust else "none", None, reason)
    test: Literal["adjusted", "plain", "corrected"]
    test = "plain" if is_plain else "adjusted" if can_adjust else "corrected"
    if sample.missing != "fiml" or sample.coverage == 1:
        return Approach(test, "moments")
    if sample.rows is None:
        return Approach("none", None, "when answers are missing")
    return Approach(test, "answers")


def untestable(sample: SampleMoments, approach: Approach) -> Note:
    if sample.method == "kendall":
        return Note(
            "no_test", "Kendall's correlations have no likelihood, so tests of fit are withheld."
        )
    return Note(
        "no_test",
        f"The plain chi-square is not valid {approach.reason}, and the adjusted one needs the rows "
        f"and at most {MOST_ADJUSTED_ITEMS} items ({MOST_SATURATED} under FIML), so tests of fit "
        "are withheld.",
    )
