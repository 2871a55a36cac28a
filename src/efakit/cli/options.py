"""Options that the subcommands share, and how they become the library's arguments."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import efakit as ek
from efakit.correlation.kinds import CORRELATIONS, MISSING_RULES
from efakit.data.examples import EXAMPLES
from efakit.extraction.methods import METHODS
from efakit.presets import PRESETS, preset_named
from efakit.rotation.table import ROTATIONS, with_options

if TYPE_CHECKING:
    from efakit.data.request import Request


def choices(what: str, names: Iterable[str]) -> Parameter:
    return Parameter(help=f"{what}: {', '.join(names)}.")


def given(**options: Any) -> dict[str, Any]:
    """Those that the user set, so that defaults and presets decide the rest."""
    return {name: value for name, value in options.items() if value is not None}


def source_of(file: str) -> Any:
    """The example that `file` names, or else the path."""
    return ek.example(file.removeprefix("example:")) if file.startswith("example:") else file


File = Annotated[
    str, choices("A data file, a folder of them, or an example", (f"example:{n}" for n in EXAMPLES))
]
Scheduler = Annotated[
    str | None, Parameter(help="A Dask scheduler's address, for the draws and for large files.")
]
Seed = Annotated[int, Parameter(help="Seeds everything random.")]


@Parameter(name="*", group="Data")
@dataclass(frozen=True, kw_only=True)
class Input:
    correlation: Annotated[str | None, choices("Correlations", CORRELATIONS)] = None
    missing: Annotated[str | None, choices("Missing answers", MISSING_RULES)] = None
    n_obs: Annotated[int | None, Parameter(help="The sample size of a matrix.")] = None
    items: Annotated[
        list[str] | None,
        Parameter(
            help="The items: names, column numbers, ranges (A1:O5) or patterns (Q1_*), with commas "
            "between; or all."
        ),
    ] = None
    exclude: Annotated[list[str] | None, Parameter(help="Columns to leave out, likewise.")] = None
    where: Annotated[
        list[str] | None, Parameter(help="Keep only these rows, such as wave=2. Can be repeated.")
    ] = None
    labels: Annotated[
        str | None, Parameter(help="A file with an item's name and its wording in each row.")
    ] = None
    sheet: Annotated[str | None, Parameter(help="A workbook's sheet, by name or number.")] = None
    encoding: Annotated[str | None, Parameter(help="The file's code page, such as cp1251.")] = None
    decimal: Annotated[str | None, Parameter(help="The decimal mark: a dot or a comma.")] = None
    missing_codes: Annotated[
        list[str] | None,
        Parameter(help="Numbers or words that mark a missing answer.", allow_leading_hyphen=True),
    ] = None
    real_values: Annotated[
        list[str] | None,
        Parameter(help="Values that only look like missing codes.", allow_leading_hyphen=True),
    ] = None
    answer_order: Annotated[
        list[str] | None,
        Parameter(
            help="Answers in words, lowest first, with commas between. Repeat for each scale.",
            allow_leading_hyphen=True,
        ),
    ] = None
    reverse: Annotated[list[str] | None, Parameter(help="Items to reverse.")] = None
    weights: Annotated[str | None, Parameter(help="The column of case weights, or none.")] = None
    frequencies: Annotated[
        str | None, Parameter(help="The column that counts the people in each row.")
    ] = None

    def request(self) -> "Request":
        from efakit.data.request import Request, split_answers

        options = {n: value for n, value in vars(self).items() if n not in self.arguments()}
        for name in ("missing_codes", "real_values"):
            options[name] = options[name] and [c for e in options[name] for c in split_answers(e)]
        options["answer_order"] = self.answer_order and list(map(split_answers, self.answer_order))
        return Request.of(**options)

    def read(self, file: str, items: list[str] | None = None) -> Any:
        """Read a file or an example. `items` apply unless --items was given."""
        from efakit.data.reading import read_as

        return read_as(source_of(file), replace(self, items=self.items or items).request())

    def arguments(self) -> dict[str, Any]:
        return given(correlation=self.correlation, missing=self.missing, n_obs=self.n_obs)


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class Model:
    method: Annotated[str | None, choices("Extraction", METHODS)] = None
    rotation: Annotated[str | None, choices("Rotation", ROTATIONS)] = None
    preset: Annotated[str | None, choices("Follow another program's conventions", PRESETS)] = None
    geometry: Annotated[
        Literal["oblique", "orthogonal"] | None, Parameter(help="For a rotation that has both.")
    ] = None
    normalize: Annotated[
        Literal["none", "kaiser", "cureton-mulaik"] | None,
        Parameter(help="Row weights in the rotation."),
    ] = None
    gamma: Annotated[float | None, Parameter(help="Oblimin's gamma (SPSS's delta).")] = None
    power: Annotated[float | None, Parameter(help="Promax's power.")] = None
    variant: Annotated[str | None, Parameter(help="Promax's variant: r, spss, psych.")] = None
    epsilon: Annotated[float | None, Parameter(help="Geomin's epsilon.")] = None
    kappa: Annotated[float | None, Parameter(help="Crawford-Ferguson's kappa.")] = None
    target: Annotated[
        str | None,
        Parameter(
            help=(
                "A CSV file to rotate towards: a header, then item names and loadings. Empty "
                "cells are free."
            )
        ),
    ] = None
    starts: Annotated[int | None, Parameter(help="Random starts for the rotation.")] = None

    def arguments(self) -> dict[str, Any]:
        conventions = preset_named(self.preset)
        weights: dict[str | None, Any] = {"none": False, "kaiser": True}
        options = given(
            oblique=self.geometry and self.geometry == "oblique",
            normalize=weights.get(self.normalize, self.normalize),
            gamma=self.gamma,
            power=self.power,
            variant=self.variant,
            epsilon=self.epsilon,
            kappa=self.kappa,
            matrix=self.target and _read_target(self.target),
        )
        name = self.rotation or ("target" if self.target else conventions.rotation)
        rotation = with_options(conventions.resolve(name), options)
        return given(method=self.method, rotation=rotation, preset=self.preset, starts=self.starts)


def _read_target(path: str) -> Any:
    from efakit.data.formats.files import load_target

    return load_target(path)
