"""The subcommands. Heavy imports wait until one runs, so that --help is quick."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import efakit as ek
from efakit.cli.options import Cfa, Data, Efa, File, Retain, RotationFlags, Scheduler, Screen, read
from efakit.cli.output import Output
from efakit.cli.score import score
from efakit.core.cluster import connected
from efakit.core.output import Location

app = App(
    name="efakit",
    help="Exploratory factor analysis, from a survey file to a paper's table.",
    version=ek.__version__,
    default_parameter=Parameter(negative=()),
)

BootstrapFlag = Annotated[
    int | None,
    Parameter(help="Bootstrap replicates, for intervals. A report has 1,000 unless told."),
]
Save = Annotated[str | None, Parameter(help="Save the result to this JSON file.")]


@app.command
def fit(
    file: File,
    /,
    *,
    names: Annotated[
        str | None, Parameter(help="Names for the factors, with commas between.")
    ] = None,
    split: Annotated[
        bool, Parameter(help="Explore on a random half of the rows, and confirm on the other.")
    ] = False,
    bootstrap: BootstrapFlag = None,
    save: Save = None,
    scheduler: Scheduler = None,
    analysis: Efa = Efa(),
    data: Data = Data(),
    rotation: RotationFlags = RotationFlags(),
    output: Output = Output(),
) -> None:
    """Run an exploratory factor analysis."""
    inputs: list[Location | None] = [file, rotation.target, data.given().get("labels")]
    output.check(inputs, save)
    with connected(scheduler):
        rows, seed = read(file, data), analysis.given().get("seed", 0)
        rows, held_out = ek.split(rows, seed) if split else (rows, None)
        result = ek.efa(rows, **rotation.arguments(analysis))
        if names:
            result = result.rename([name.strip() for name in names.split(",")])
        confirmation = result.confirm(held_out) if split else None
        if save:
            result.save(save)
        output.finish(result, inputs, bootstrap, seed, confirmation=confirmation)


@app.command
def cfa(
    file: File,
    /,
    model: Annotated[
        str,
        Parameter(alias="-m", help="The model in lavaan's syntax, or a file that holds it."),
    ],
    *,
    compare: Annotated[
        bool, Parameter(help="Also test orthogonal against oblique factors.")
    ] = False,
    bootstrap: BootstrapFlag = None,
    save: Save = None,
    seed: Annotated[int, Parameter(help="Seeds the bootstrap.")] = 0,
    scheduler: Scheduler = None,
    analysis: Cfa = Cfa(),
    data: Data = Data(),
    output: Output = Output(),
) -> None:
    """Fit a constrained (confirmatory) factor model."""
    from efakit.model.syntax import parse

    inputs: list[Location | None] = [file, data.given().get("labels")]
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
    parsed, chosen = parse(model), analysis.given()
    other: dict[str, Any] = chosen | {"orthogonal": not chosen.get("orthogonal")}
    with connected(scheduler):
        rows = read(file, data, items=[*parsed.covariates, *parsed.items])
        result = ek.cfa(rows, model, **chosen)
        comparison = ek.compare(result, ek.cfa(rows, model, **other)) if compare else None
        if save:
            result.save(save)
        output.finish(result, inputs, bootstrap, seed, comparison=comparison)


@app.command
def screen(
    file: File, /, *, analysis: Screen = Screen(), data: Data = Data(), output: Output = Output()
) -> None:
    """Check the items and the respondents before an analysis."""
    output.check([file, data.given().get("labels")])
    output.deliver(ek.screen(read(file, data), **analysis.given()), [file])


@app.command
def retain(
    file: File,
    /,
    *,
    scheduler: Scheduler = None,
    analysis: Retain = Retain(),
    data: Data = Data(),
    output: Output = Output(),
) -> None:
    """Suggest the number of factors, by parallel analysis and other rules."""
    output.check([file, data.given().get("labels")])
    with connected(scheduler):
        result = ek.retain(read(file, data), **analysis.given())
    output.deliver(result, [file])


app.command(score)
