"""The current format, key by key. docs/saved-results.md describes it.

No key follows from the name of a field, so renaming a field cannot change the format. To change a
key that has been released, add a migration.
"""

from dataclasses import replace

import numpy as np

from efakit.analyses.solution import SolutionRecord
from efakit.data.dataset import Source
from efakit.inference.indices import INDICES
from efakit.inference.statistics import FitStatistics
from efakit.moments.correlation import Correlation
from efakit.moments.sample import SampleMoments
from efakit.moments.wide import Wide
from efakit.options import Options
from efakit.rotation.base import Rotation
from efakit.rotation.table import ROTATIONS
from efakit.storage.keys import Saved, keys, restored, written
from efakit.storage.kinds import RESULT_KINDS


def to_schema(record: SolutionRecord) -> Saved:
    kind = "constrained" if record.is_constrained else "exploratory"
    return {
        "kind": kind,
        "items": record.items,
        "factors": record.factors,
        "source": written(record.correlation.source, _SOURCE),
        "options": written(record.recipe, _OPTIONS)
        | {"rotation": _rotation(record.recipe.rotation)},
        "groups": [{"name": None, **_sample(record.correlation.estimate)}],
        "fit": written(record.statistics, _FIT)
        | {
            "indices": {
                name: getattr(record.statistics, name)
                for name, index in INDICES.items()
                if index.formula
            }
        },
        **RESULT_KINDS[kind][0](record),
    }


def from_schema(saved: Saved) -> SolutionRecord:
    (group,) = saved["groups"]
    wide = None if group["eigenvalues"] is None else Wide(np.array(group["eigenvalues"]))
    sample = SampleMoments(**restored(group, _SAMPLE), wide=wide)
    source = Source(**restored(saved["source"], _SOURCE, arrays=False))
    rotation = saved["options"]["rotation"]
    settings: Saved = {
        n: tuple(v) if n in ("rows", "columns") else v for n, v in rotation["settings"].items()
    }
    record: SolutionRecord = RESULT_KINDS[saved["kind"]][1](
        saved,
        correlation=Correlation.assemble(sample, tuple(saved["items"]), source),
        factors=tuple(saved["factors"]),
        statistics=FitStatistics(**restored(saved["fit"], _FIT), saved=saved["fit"]["indices"]),
        recipe=Options(
            **restored(saved["options"], _OPTIONS),
            rotation=replace(ROTATIONS[rotation["name"]], **settings),
        ),
    )
    return record


_SOURCE = keys("file:name rows_read left_out labels read_options:options notes half")
_OPTIONS = keys(
    "n_factors orthogonal correlation missing n_obs method preset seed starts min_uniqueness"
)
_SAMPLE = keys(
    "n_obs rows_used correlation:method missing coverage sampling_weights "
    "means deviations correlations:stored notes"
)
_FIT = keys("df n_parameters n_obs srmr adjusted discrepancy log_likelihood chi_square notes")


def _sample(sample: SampleMoments) -> Saved:
    return written(sample, _SAMPLE) | {"eigenvalues": sample.wide and sample.wide.eigenvalues}


def _rotation(rotation: Rotation) -> Saved:
    labels = {
        name: getattr(rotation, name) for name in ("rows", "columns") if hasattr(rotation, name)
    }
    return {"name": rotation.name, "settings": rotation.settings() | labels}
