"""Results as versioned JSON: no pickle, and no respondent's row.

Every key below belongs to the format. To change one, raise VERSION and migrate older files.
"""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from efakit.confirmatory.estimation import Problem
from efakit.confirmatory.specification import Specification
from efakit.confirmatory.syntax import Term
from efakit.correlation.estimate import Estimate
from efakit.correlation.wide import Wide
from efakit.data.dataset import Source
from efakit.data.matrices.matrix import Correlation
from efakit.errors import DataError, EfakitError
from efakit.extraction.solution import Extraction
from efakit.fit.model import FactorModel
from efakit.fit.statistics import FitStatistics
from efakit.notes import Note
from efakit.output import Location, replacing
from efakit.pipeline import Recipe
from efakit.results.base import Result
from efakit.results.constrained import ConstrainedResult
from efakit.results.exploratory import ExploratoryResult
from efakit.retention.parallel import ParallelAnalysis
from efakit.rotation.search import LocalMinimum, RotatedLoadings
from efakit.rotation.table import ROTATIONS

FORMAT, VERSION = "efakit result", 1


def save(result: Result, path: Location) -> None:
    content = _plain(_contents(result))
    document = {
        "format": FORMAT,
        "version": VERSION,
        "checksum": _checksum(content),
        "result": content,
    }
    with replacing(path, [result.correlation.source.name]) as draft:
        draft.write_text(json.dumps(document, allow_nan=False), "utf-8")


def load(path: Location) -> Result:
    """Open a result that `save` wrote.

    It holds no rows, so it can print, report, rotate and score, but not resample respondents.
    """
    damaged = f"{path} is damaged, or is not a saved efakit result. Save the result again."
    try:
        document = json.loads(Path(path).expanduser().read_text("utf-8-sig"))
        if document["format"] != FORMAT:
            raise DataError(damaged)
        if document["version"] > VERSION:
            raise DataError(
                f"{path} was saved by a newer efakit (format {document['version']}; this one "
                f"reads up to {VERSION}). Upgrade efakit."
            )
        if document["checksum"] != _checksum(document["result"]):
            raise DataError(damaged)
        return _result(document["result"])
    except EfakitError:
        raise
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the name.") from None
    except (ValueError, TypeError, LookupError, RecursionError):
        raise DataError(damaged) from None


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda array: array.tolist()))


def _contents(result: Result) -> dict[str, Any]:
    estimate = result.correlation.estimate
    kept = (
        "n_obs",
        "method",
        "missing",
        "rows_used",
        "means",
        "deviations",
        "coverage",
        "sampling_weights",
    )
    contents: dict[str, Any] = {
        "items": result.items,
        "factors": result.factors,
        "source": asdict(result.correlation.source),
        "correlations": {name: getattr(estimate, name) for name in kept}
        | {"matrix": estimate.stored, "notes": [asdict(note) for note in estimate.notes]}
        | ({"eigenvalues": estimate.wide.eigenvalues} if estimate.wide else {}),
        "fit": asdict(result.statistics),
    }
    if isinstance(result, ExploratoryResult):
        rotation = result.recipe.rotation
        labels = {
            name: getattr(rotation, name) for name in ("rows", "columns") if hasattr(rotation, name)
        }
        return contents | {
            "kind": "exploratory",
            "recipe": vars(result.recipe)
            | {"rotation": {"name": rotation.name, "options": rotation.settings() | labels}},
            "extraction": vars(result.extraction),
            "rotated": vars(result.rotated),
            "parallel": result.parallel and vars(result.parallel),
        }
    assert isinstance(result, ConstrainedResult)
    specification = result.problem.specification
    return contents | {
        "kind": "constrained",
        "terms": specification.terms,
        "orthogonal": specification.orthogonal,
        "scales": result.problem.scales,
        "solution": vars(result.solution),
        "converged": result.converged,
        "covariance": result.covariance,
        "notes": [asdict(note) for note in result.input_notes],
    }


def _result(saved: dict[str, Any]) -> Result:
    fields = _restored(saved["correlations"])
    wide = Wide(fields.pop("eigenvalues")) if "eigenvalues" in fields else None
    estimate = Estimate(fields.pop("matrix"), **fields, wide=wide)
    source = Source(**saved["source"] | {"notes": _notes(saved["source"]["notes"])})
    shared: dict[str, Any] = {
        "correlation": Correlation.assemble(estimate, tuple(saved["items"]), source),
        "factors": tuple(saved["factors"]),
        "statistics": FitStatistics(**_restored(saved["fit"])),
    }
    if saved["kind"] == "exploratory":
        rotation = saved["recipe"]["rotation"]
        options: dict[str, Any] = {
            name: tuple(value) if name in ("rows", "columns") else value
            for name, value in rotation["options"].items()
        }
        minima = tuple(LocalMinimum(*minimum) for minimum in saved["rotated"]["minima"])
        return ExploratoryResult(
            **shared,
            recipe=Recipe(
                **saved["recipe"] | {"rotation": replace(ROTATIONS[rotation["name"]], **options)}
            ),
            extraction=Extraction(**_restored(saved["extraction"])),
            rotated=replace(RotatedLoadings(**_restored(saved["rotated"])), minima=minima),
            parallel=saved["parallel"] and ParallelAnalysis(**_restored(saved["parallel"])),
        )
    specification = Specification(
        tuple(Term(*term) for term in saved["terms"]), saved["orthogonal"]
    )
    return ConstrainedResult(
        **shared,
        problem=Problem.of(specification, estimate, np.array(saved["scales"])),
        solution=FactorModel(**_restored(saved["solution"])),
        converged=saved["converged"],
        input_notes=_notes(saved["notes"]),
        saved_covariance=saved["covariance"] and np.array(saved["covariance"]),
    )


def _restored(fields: dict[str, Any]) -> dict[str, Any]:
    """Lists back to arrays, and notes back to notes."""
    return {
        name: _notes(value)
        if name == "notes"
        else np.array(value)
        if isinstance(value, list)
        else value
        for name, value in fields.items()
    }


def _notes(saved: list[dict[str, Any]]) -> tuple[Note, ...]:
    return tuple(Note(note["code"], note["message"], tuple(note["items"])) for note in saved)
