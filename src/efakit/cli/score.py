"""The `score` subcommand."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import efakit as ek
from efakit.cli.options import (
    Data,
    Efa,
    File,
    RotationFlags,
    choices,
    given,
    read,
    read_options,
    source_of,
)
from efakit.core.notes import counted, listing
from efakit.model.scores import METHODS, score_method
from efakit.options import BASES

if TYPE_CHECKING:
    import pandas as pd

    from efakit.analyses.solution import SolutionRecord
    from efakit.data.dataset import Dataset, Source

_ABOUT_THE_FILE = ("where", "sheet", "encoding", "decimal", "missing_codes", "real_values")


def score(
    file: File,
    /,
    *,
    result: Annotated[str | None, Parameter(help="Score by a saved result instead.")] = None,
    scores: Annotated[str, choices("Scoring method", METHODS)] = "regression",
    basis: Annotated[str | None, choices("What the weights suit", BASES)] = None,
    output: Annotated[
        str | None,
        Parameter(alias="-o", help="A .csv, .tsv, .parquet or .xlsx file. By default, print CSV."),
    ] = None,
    analysis: Efa = Efa(),
    data: Data = Data(),
    rotation: RotationFlags = RotationFlags(),
) -> None:
    """Write each respondent's factor scores beside the file's ID columns."""
    from efakit.analyses.scoring import answers_for, scored_chunks
    from efakit.cli.writing import check_output, write_table

    method, inputs = (
        score_method(scores),
        [file, result, rotation.target, data.given().get("labels")],
    )
    if output is not None:
        check_output(output, inputs)
    fitted: SolutionRecord
    if result is None:
        rows = read(file, data)
        fitted = ek.efa(rows, **rotation.arguments(analysis))
        answers = answers_for(fitted, rows)
    else:
        reading = {n: value for n, value in data.given().items() if n not in _ABOUT_THE_FILE}
        if fixed := given(**vars(analysis), **reading, **vars(rotation)):
            options = listing(f"--{name.replace('_', '-')}" for name in fixed)
            raise ek.OptionError(f"The saved result settles {options}. Omit that, or --result.")
        fitted = ek.load(result)
        answers = answers_for(fitted, source_of(file), read_options(data))
    tally: Counter[str] = Counter()
    write_table(
        _tallied(scored_chunks(fitted.on_basis(basis), answers, method), tally), output, inputs
    )
    _tell(fitted, answers.source, tally, method)


def _tallied(
    chunks: Iterable[tuple["Dataset", "pd.DataFrame"]], tally: Counter[str]
) -> Iterator["pd.DataFrame"]:
    """The tables to write, counting their rows as they pass."""
    import numpy as np

    for answers, scores in chunks:
        unscored = scores.isna().any(axis=1).to_numpy()
        partial = np.isnan(answers.values).any(axis=1) & ~unscored
        tally.update(rows=len(scores), partial=int(partial.sum()), unscored=int(unscored.sum()))
        yield _identified(scores, answers)


def _identified(scores: "pd.DataFrame", answers: "Dataset") -> "pd.DataFrame":
    import pandas as pd

    found = [answers.index.to_frame(index=False)] if all(answers.index.names) else []
    found += [] if answers.identifiers is None else [answers.identifiers.reset_index(drop=True)]
    if not found:
        return scores
    identifiers = pd.concat(found, axis=1)
    taken, names = set(scores.columns), []
    for name in map(str, identifiers.columns):
        while name in taken:
            name += "_id"
        taken.add(name)
        names.append(name)
    parts = (identifiers.set_axis(names, axis=1), scores)
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def _tell(result: "SolutionRecord", source: "Source", tally: Counter[str], method: str) -> None:
    """Say what was read and scored, apart from the table itself."""
    from efakit.report.context import data_blocks
    from efakit.report.model import Paragraph, printable

    origin = data_blocks(result.correlation)
    lines = [
        f"Model: {result.label}.",
        *(block.text for block in origin if isinstance(block, Paragraph)),
        *(f"Note: {note}" for note in dict.fromkeys([*result.notes, *source.notes])),
        f"Scores ({method}) for {counted(tally['rows'], 'row')}, in the file's order: "
        f"{tally['partial']:,} from incomplete answers, {tally['unscored']:,} left empty for too "
        "few.",
    ]
    if result.correlation.estimate.means is None:
        lines.append(
            "The result came from a matrix, so these rows were standardised by their own means."
        )
    print("\n".join(map(printable, lines)), file=sys.stderr)
