"""Which test of fit and which standard errors are valid for which correlations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from efakit.moments.sample import SampleMoments

# With less of the sample than this in a typical pair, N·F rejects true models too often.
_LEAST_COVERAGE = 0.95


@dataclass(frozen=True)
class Approach:
    """`reason` says why N·F is not a chi-square."""

    test: Literal["likelihood", "incomplete", "adjusted", "none"]
    errors: Literal["information", "sandwich", "none"]
    reason: str = ""


def _is_pairwise_pearson(sample: SampleMoments) -> bool:
    return sample.method == "pearson" and sample.missing != "fiml"


# The first that applies is taken.
_APPROACHES: list[tuple[Callable[[SampleMoments], bool], Approach]] = [
    (
        lambda s: s.is_latent,
        Approach("adjusted", "sandwich", "on polychoric or polyserial correlations"),
    ),
    (lambda s: s.method == "kendall", Approach("none", "none")),
    (lambda s: s.missing == "fiml" and s.coverage < 1, Approach("incomplete", "information")),
    (
        lambda s: _is_pairwise_pearson(s) and s.sampling_weights,
        Approach("adjusted", "sandwich", "with sampling weights"),
    ),
    (
        lambda s: _is_pairwise_pearson(s) and s.coverage < _LEAST_COVERAGE,
        Approach("adjusted", "sandwich", "with this many answers deleted pairwise"),
    ),
    (lambda _: True, Approach("likelihood", "information")),
]


def approach_to(sample: SampleMoments) -> Approach:
    return next(approach for applies, approach in _APPROACHES if applies(sample))
