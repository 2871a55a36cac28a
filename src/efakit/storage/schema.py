"""The current format, key by key. docs/saved-results.md describes it.

No key follows from the name of a field, so renaming a field cannot change the format. To change a
key that has been released, add a migration.
"""

from dataclasses import replace

import numpy as np

from efakit.analyses.constrained import ConstrainedRecord
from efakit.analyses.solution import SolutionRecord
from efakit.core.deferred import Deferred
from efakit.core.errors import OptionError
from efakit.data.dataset import Source
from efakit.inference.indices import INDICES, Form
from efakit.inference.statistics import FitStatistics
from efakit.moments.answers import Answers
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
    source = record.correlation.source
    samples: dict[str | None, SampleMoments] = {None: record.correlation.estimate}
    if isinstance(record, ConstrainedRecord) and len(record.problem.groups) > 1:
        if record.view is not None:
            raise OptionError("One group cannot be saved by itself. Save the whole result.")
        samples = {group.name: group.correlations for group in record.problem.groups}
    return {
        "kind": kind,
        "items": record.items,
        "factors": record.factors,
        "source": written(source, _SOURCE) | {"read_options": source.shareable_options},
        "options": written(record.recipe, _OPTIONS)
        | {"rotation": _rotation(record.recipe.rotation)},
        "groups": [{"name": name, **_sample(sample)} for name, sample in samples.items()],
        "pooled": _sample(record.correlation.estimate) if len(samples) > 1 else None,
        "fit": written(record.statistics, _FIT)
        | {
            "indices": {
                name: getattr(record.statistics, name)
                for name, index in INDICES.items()
                if index.formula
            },
            "forms": [
                {"name": name, **written(form, _FORM)}
                for name, form in record.statistics.forms.items()
            ],
        },
        **RESULT_KINDS[kind][0](record),
    }


def from_schema(saved: Saved) -> SolutionRecord:
    samples = {group["name"]: _restored_sample(group) for group in saved["groups"]}
    sample = _restored_sample(saved["pooled"]) if saved["pooled"] else samples[None]
    forms = {form["name"]: Form(**restored(form, _FORM)) for form in saved["fit"]["forms"]}
    options: Saved = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in restored(saved["options"], _OPTIONS, arrays=False).items()
    }
    source = Source(**restored(saved["source"], _SOURCE, arrays=False))
    rotation = saved["options"]["rotation"]
    settings: Saved = {
        n: tuple(v) if n in ("rows", "columns") else v for n, v in rotation["settings"].items()
    }
    record: SolutionRecord = RESULT_KINDS[saved["kind"]][1](
        saved,
        samples,
        correlation=Correlation.assemble(sample, tuple(saved["items"]), source),
        factors=tuple(saved["factors"]),
        assessment=Deferred.known(
            FitStatistics(
                **restored(saved["fit"], _FIT), forms=forms, saved=saved["fit"]["indices"]
            )
        ),
        recipe=Options(
            **options,
            rotation=replace(ROTATIONS[rotation["name"]], **settings),
        ),
    )
    return record


_SOURCE = keys("file:name rows_read left_out labels read_options:options notes half")
_OPTIONS = keys(
    "n_factors orthogonal correlation missing n_obs method preset seed starts min_uniqueness "
    "estimator group equal partial cluster ordered parameterization basis"
)
_SAMPLE = keys(
    "n_obs rows_used correlation:method missing coverage sampling_weights "
    "means deviations correlations:stored notes missing_reason pair_counts total_weight"
)
_ANSWERS = keys("correlations:matrix levels thresholds")
_FIT = keys(
    "df n_parameters n_obs srmr adjusted discrepancy log_likelihood chi_square notes test "
    "likelihood_ratio"
)
_FORM = keys(
    "statistic df baseline baseline_df size factor baseline_factor rmsea_df interval "
    "interval_df unit"
)


def _sample(sample: SampleMoments) -> Saved:
    return written(sample, _SAMPLE) | {
        "eigenvalues": sample.wide and sample.wide.eigenvalues,
        "answers": sample.answers and written(sample.answers, _ANSWERS),
    }


def _restored_sample(saved: Saved) -> SampleMoments:
    wide = None if saved["eigenvalues"] is None else Wide(np.array(saved["eigenvalues"]))
    answers = saved["answers"] and Answers(
        np.array(saved["answers"]["correlations"]),
        *(tuple(map(np.array, saved["answers"][key])) for key in ("levels", "thresholds")),
    )
    return SampleMoments(**restored(saved, _SAMPLE), wide=wide, saved_answers=answers)


def _rotation(rotation: Rotation) -> Saved:
    labels = {
        name: getattr(rotation, name) for name in ("rows", "columns") if hasattr(rotation, name)
    }
    return {"name": rotation.name, "settings": rotation.settings() | labels}
