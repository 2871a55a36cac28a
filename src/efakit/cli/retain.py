"""The subcommand that suggests a number of factors."""

from typing import Annotated

from cyclopts import Parameter

import efakit as ek
from efakit.cli.options import File, Input, Json, Seed, choices
from efakit.extraction.methods import METHODS


def retain(
    file: File,
    /,
    *,
    method: Annotated[str, choices("Extraction", METHODS)] = "minres",
    max_factors: Annotated[int | None, Parameter(help="The most factors to fit.")] = None,
    draws: Annotated[int, Parameter(help="Null matrices in parallel analysis.")] = 1000,
    seed: Seed = 0,
    json: Json = False,
    data: Input = Input(),
) -> None:
    """Suggest the number of factors, by parallel analysis and other rules."""
    from efakit.cli.commands import _show

    result = ek.retain(
        data.read(file),
        method=method,
        max_factors=max_factors,
        draws=draws,
        seed=seed,
        **data.arguments(),
    )
    _show(result, json)
