"""The subcommands. Heavy imports wait until one runs, so that --help is quick."""

import json as json_module
import shutil
from typing import Annotated, Any

from cyclopts import App, Parameter

import efakit as ek
from efakit.correlation.estimate import CORRELATIONS, MISSING_RULES
from efakit.data.examples import EXAMPLES
from efakit.extraction.methods import METHODS
from efakit.rotation.table import ROTATIONS

app = App(
    name="efakit",
    help="Exploratory factor analysis, from a survey file to a paper's table.",
    version=ek.__version__,
    default_parameter=Parameter(negative=()),
)


def _choices(what: str, names: Any) -> Parameter:
    return Parameter(help=f"{what}: {', '.join(names)}.")


@app.command
def fit(
    file: Annotated[
        str, _choices("A data file, or an example", (f"example:{n}" for n in EXAMPLES))
    ],
    /,
    *,
    n_factors: Annotated[int, Parameter(alias="-k", help="The number of factors.")],
    method: Annotated[str, _choices("Extraction", METHODS)] = "minres",
    rotation: Annotated[str, _choices("Rotation", ROTATIONS)] = "oblimin",
    correlation: Annotated[str, _choices("Correlations", CORRELATIONS)] = "auto",
    missing: Annotated[str, _choices("Missing answers", MISSING_RULES)] = "pairwise",
    n_obs: Annotated[int | None, Parameter(help="The sample size of a matrix.")] = None,
    seed: Annotated[int, Parameter(help="Seeds every random start.")] = 0,
    json: Annotated[bool, Parameter(help="Print one JSON object.")] = False,
) -> None:
    """Run an exploratory factor analysis."""
    data = ek.example(file.removeprefix("example:")) if file.startswith("example:") else file
    result = ek.efa(
        data,
        n_factors,
        method=method,
        rotation=rotation,
        correlation=correlation,
        missing=missing,
        n_obs=n_obs,
        seed=seed,
    )
    print(
        json_module.dumps(result.to_dict())
        if json
        else result.summary(shutil.get_terminal_size().columns)
    )
