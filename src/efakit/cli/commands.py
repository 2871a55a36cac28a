"""The subcommands. Heavy imports wait until one runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import efakit as ek
from efakit.cli.options import File, Input, Model, Scheduler, Seed, choices
from efakit.cli.output import Output, finish
from efakit.cli.score import score
from efakit.cluster import connected
from efakit.extraction.methods import METHODS
from efakit.output import Location

app = App(
    name="efakit",
    help="Exploratory factor analysis, from a survey file to a paper's table.",
    version=ek.__version__,
    default_parameter=Parameter(negative=()),
)

Replicates = Annotated[
    int | None,
    Parameter(help="Bootstrap replicates, for intervals. A report has 1,000 unless told."),
]
Save = Annotated[str | None, Parameter(help="Save the result to this JSON file.")]


@app.command
def fit(
    file: File,
    /,
    *,
    n_factors: Annotated[
        int | None,
        Parameter(alias="-k", help="The number of factors. By default, parallel analysis chooses."),
    ] = None,
    names: Annotated[
        str | None, Parameter(help="Names for the factors, with commas between.")
    ] = None,
    split: Annotated[
        bool, Parameter(help="Explore on a random half of the rows, and confirm on the other.")
    ] = False,
    bootstrap: Replicates = None,
    save: Save = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    data: Input = Input(),
    model: Model = Model(),
    output: Output = Output(),
) -> None:
    """Run an exploratory factor analysis."""
    inputs: list[Location | None] = [file, model.target, data.labels]
    output.check(inputs, save)
    with connected(scheduler):
        rows = data.read(file)
        rows, held_out = ek.split(rows, seed) if split else (rows, None)
        result = ek.efa(rows, n_factors, seed=seed, **data.arguments(), **model.arguments())
        if names:
            result = result.rename([name.strip() for name in names.split(",")])
        finish(
            result,
            output,
            inputs,
            bootstrap,
            save,
            seed,
            confirmation=result.confirm(held_out) if split else None,
        )


@app.command
def cfa(
    file: File,
    /,
    model: Annotated[
        str,
        Parameter(
            alias="-m", help="The model in lavaan's =~ and ~~ syntax, or a file that holds it."
        ),
    ],
    *,
    orthogonal: Annotated[bool, Parameter(help="Fix the factor correlations at zero.")] = False,
    compare: Annotated[
        bool, Parameter(help="Also test orthogonal against oblique factors.")
    ] = False,
    bootstrap: Replicates = None,
    save: Save = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    data: Input = Input(),
    output: Output = Output(),
) -> None:
    """Fit a constrained (confirmatory) factor model."""
    from efakit.confirmatory.syntax import parse

    inputs: list[Location | None] = [file, data.labels]
    if "~" not in model.lstrip("~"):
        inputs.append(model)
        try:
            model = Path(model).expanduser().read_text("utf-8-sig")
        except (OSError, ValueError) as error:
            raise ek.ModelError(
                "The model is neither syntax such as 'F =~ x1 + x2 + x3' nor a readable file: "
                f"{error}"
            ) from None
    output.check(inputs, save)
    items = dict.fromkeys(term.right for term in parse(model) if term.operator == "=~")
    with connected(scheduler):
        result = ek.cfa(data.read(file, list(items)), model, orthogonal, **data.arguments())
        comparison = (
            ek.compare(result, ek.cfa(result.correlation, model, not orthogonal))
            if compare
            else None
        )
        finish(result, output, inputs, bootstrap, save, seed, comparison=comparison)


@app.command
def screen(file: File, /, *, data: Input = Input(), output: Output = Output()) -> None:
    """Check the items and the respondents before an analysis."""
    output.check([file, data.labels])
    output.deliver(ek.screen(data.read(file), **data.arguments()), [file])


@app.command
def retain(
    file: File,
    /,
    *,
    method: Annotated[str, choices("Extraction", METHODS)] = "minres",
    max_factors: Annotated[int | None, Parameter(help="The most factors to fit.")] = None,
    draws: Annotated[int, Parameter(help="Null matrices in parallel analysis.")] = 1000,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    data: Input = Input(),
    output: Output = Output(),
) -> None:
    """Suggest the number of factors, by parallel analysis and other rules."""
    output.check([file, data.labels])
    with connected(scheduler):
        result = ek.retain(
            data.read(file),
            method=method,
            max_factors=max_factors,
            draws=draws,
            seed=seed,
            **data.arguments(),
        )
    output.deliver(result, [file])


app.command(score)
