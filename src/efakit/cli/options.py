"""Options that the subcommands share, and how they become the library's arguments."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import efakit as ek
from efakit.api.examples import EXAMPLES
from efakit.core.option import options_of
from efakit.data.options import ReadOptions, split_answers
from efakit.options import Options
from efakit.presets import preset_named
from efakit.rotation.table import with_options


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


class Flags:
    """A subclass has a flag for each of some options. One that is not given is None."""

    def __init_subclass__(cls, group: str, holder: Any, analysis: str | None = None) -> None:
        for name, about in options_of(holder, analysis).items():
            text = f"{about.help}: {', '.join(about.choices)}." if about.choices else about.help
            flag = Parameter(
                help=text, alias=about.alias, allow_leading_hyphen=about.may_be_negative
            )
            cls.__annotations__[name] = Annotated[about.kind | None, flag]
            setattr(cls, name, None)
        Parameter(name="*", group=group)(dataclass(frozen=True, kw_only=True)(cls))

    def given(self) -> dict[str, Any]:
        return given(**vars(self))


class Data(Flags, group="Data", holder=ReadOptions): ...


class Efa(Flags, group="Analysis", holder=Options, analysis="efa"): ...


class Cfa(Flags, group="Analysis", holder=Options, analysis="cfa"): ...


class Retain(Flags, group="Analysis", holder=Options, analysis="retain"): ...


class Screen(Flags, group="Analysis", holder=Options, analysis="screen"): ...


def read_options(data: Data) -> ReadOptions:
    options = data.given()
    for name in options.keys() & ("missing_codes", "real_values"):
        options[name] = [code for entry in options[name] for code in split_answers(entry)]
    if "answer_order" in options:
        options["answer_order"] = list(map(split_answers, options["answer_order"]))
    return ReadOptions.of(**options)


def read(file: str, data: Data, **defaults: Any) -> Any:
    return ek.read(source_of(file), **defaults | read_options(data).record())


@Parameter(name="*", group="Rotation")
@dataclass(frozen=True, kw_only=True)
class RotationFlags:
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
        Parameter(help="A CSV file of items' loadings to rotate towards. Empty cells are free."),
    ] = None

    def arguments(self, analysis: Efa) -> dict[str, Any]:
        """Those of `efa`, with these flags folded into its rotation."""
        chosen = analysis.given()
        conventions = preset_named(chosen.get("preset"))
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
        name = chosen.get("rotation") or ("target" if self.target else conventions.rotation)
        return chosen | {"rotation": with_options(conventions.resolve(name), options)}


def _read_target(path: str) -> Any:
    from efakit.data.formats.files import load_target

    return load_target(path)
