"""What any result can go on to do. Each method hands over to a layer above."""

from typing import TYPE_CHECKING, cast

from efakit.output import Location

if TYPE_CHECKING:
    from efakit.results.base import Result
    from efakit.results.uncertainty import Bootstrap


class FollowUp:
    def bootstrap(self, n: int = 1000, *, seed: int = 0, level: float = 0.95) -> "Bootstrap":
        """Intervals for the loadings, Φ and the communalities, from `n` refitted replicates.

        Rows are resampled. From a matrix and its N, replicates are drawn from a normal population.
        """
        from efakit.api.inferring import bootstrap

        return bootstrap(cast("Result", self), n, seed, level)

    def save(self, path: Location) -> None:
        """Write this result as JSON that `load` opens. No respondent's row is included."""
        from efakit.api.saving import save

        save(cast("Result", self), path)
