"""Which estimator, which test of fit and which standard errors are valid for which correlations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from efakit.moments.sample import SampleMoments

# With less of the sample than this in a typical pair, N·F rejects true models too often.
_LEAST_COVERAGE = 0.95


@dataclass(frozen=True)
class Approach:
    """`estimator` is that of a constrained model. `reason` says why N·F is not a chi-square."""

    estimator: str
    test: Literal["likelihood", "incomplete", "adjusted", "none"]
    errors: Literal["information", "sandwich", "none"]
    reason: str = ""


def _is_pairwise_pearson(sample: SampleMoments) -> bool:
    return sample.method == "pearson" and sample.missing != "fiml"


# The first that applies is taken.
_APPROACHES: list[tuple[Callable[[SampleMoments], bool], Approach]] = [
    (
        lambda s: s.is_latent,
        Approach("ulsmv", "adjusted", "sandwich", "on polychoric or polyserial correlations"),
    ),
    (lambda s: s.method == "kendall", Approach("ml", "none", "none")),
    (lambda s: s.missing == "fiml" and s.coverage < 1, Approach("ml", "incomplete", "information")),
    (
        lambda s: _is_pairwise_pearson(s) and s.sampling_weights,
        Approach("ml", "adjusted", "sandwich", "with sampling weights"),
    ),
    (
        lambda s: _is_pairwise_pearson(s) and s.coverage < _LEAST_COVERAGE,
        Approach("ml", "adjusted", "sandwich", "with this many answers deleted pairwise"),
    ),
    (lambda _: True, Approach("ml", "likelihood", "information")),
]


def approach_to(sample: SampleMoments) -> Approach:
    return next(approach for applies, approach in _APPROACHES if applies(sample))
