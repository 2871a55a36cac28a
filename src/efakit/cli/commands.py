"""The subcommands. Heavy imports wait until one runs, so that --help is quick."""

import shutil
from json import dumps
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import efakit as ek
from efakit.cli.options import File, Input, Json, Model, Seed
from efakit.cli.retain import retain
from efakit.cli.score import score

app = App(
    name="efakit",
    help="Exploratory factor analysis, from a survey file to a paper's table.",
    version=ek.__version__,
    default_parameter=Parameter(negative=()),
)


@app.command
def fit(
    file: File,
    /,
    *,
    n_factors: Annotated[int | None, Parameter(alias="-k", help="The number of factors. By default, parallel analysis chooses.")] = None,
    bootstrap: Annotated[int | None, Parameter(help="Bootstrap replicates, for intervals.")] = None,
    save: Annotated[str | None, Parameter(help="Save the result to this JSON file.")] = None,
    split: Annotated[
        bool, Parameter(help="Explore on a random half of the rows, and confirm on the other.")
    ] = False,
    seed: Seed = 0,
    json: Json = False,
    data: Input = Input(),
    model: Model = Model(),
) -> None:
    """Run an exploratory factor analysis."""
    rows = data.read(file)
    rows, held_out = ek.split(rows, seed) if split else (rows, None)
    result = ek.efa(rows, n_factors, seed=seed, **data.arguments(), **model.arguments())
    others = {"confirmation": result.confirm(held_out)} if split else {}
    if bootstrap:
        others["bootstrap"] = result.bootstrap(bootstrap, seed=seed)
    if save:
        result.save(save)
    _show(result, json, **others)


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
    json: Json = False,
    data: Input = Input(),
) -> None:
    """Fit a constrained (confirmatory) factor model."""
    if "~" not in model.lstrip("~"):
        try:
            model = Path(model).expanduser().read_text("utf-8-sig")
        except (OSError, ValueError) as error:
            raise ek.ModelError(
                f"The model is neither syntax such as 'F =~ x1 + x2 + x3' nor a readable file: {error}"
            ) from None
    from efakit.confirmatory.syntax import parse

    items = dict.fromkeys(term.right for term in parse(model) if term.operator == "=~")
    result = ek.cfa(data.read(file, list(items)), model, orthogonal, **data.arguments())
    others = (
        {"comparison": ek.compare(result, ek.cfa(result.correlation, model, not orthogonal))}
        if compare
        else {}
    )
    _show(result, json, **others)


@app.command
def screen(file: File, /, *, json: Json = False, data: Input = Input()) -> None:
    """Check the items and the respondents before an analysis."""
    _show(ek.screen(data.read(file), **data.arguments()), json)


app.command(retain)
app.command(score)


def _show(result: Any, json: bool, **others: Any) -> None:
    if json:
        print(dumps(result.to_dict() | {name: other.to_dict() for name, other in others.items()}))
    else:
        width = shutil.get_terminal_size().columns
        print("\n\n\n".join(each.summary(width) for each in (result, *others.values())))
