"""A streamed file and the same rows in memory give the same items, refusals and correlations."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import close, seeds, survey

import efakit as ek
from efakit.core import limits
from efakit.data.cleaning.tally import Tally
from efakit.data.streaming.stream import Stream

ROWS = 1500
WORDS = ["Never", "Rarely", "Sometimes", "Often", "Always"]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(limits, "MOST_CELLS_IN_MEMORY", 5000)
    monkeypatch.setattr(limits, "CHUNK_CELLS", 1500)
    monkeypatch.setattr(limits, "FIRST_ROWS", 400)


def planted(column, value, step=ROWS):
    def plant(table, random):
        table.loc[random.integers(ROWS) :: step, column] = value
        return table

    return plant


def in_words(table, random, stray=None):
    words = table["q7"].map(lambda code: WORDS[int(code) - 1], na_action="ignore").astype(object)
    words[random.integers(ROWS)] = stray or WORDS[0]
    return table.assign(q7=words)


CHANGES = {
    "slip": planted("q1", 44, 300),
    "code": planted("q2", -99),
    "nine": planted("q3", 9, 40),
    "infinity": planted("q4", np.inf),
    "zeros": lambda t, r: t.assign(
        **{q: t[q].mask(r.random(ROWS) < 0.03, 0) for q in ("q5", "q6")}
    ),
    "late item": lambda t, r: t.assign(q8=t["q8"].where(t.index > r.integers(1200))),
    "sorted site": lambda t, r: t.assign(site_id=np.arange(ROWS) // r.integers(20, 700)),
    "consent": lambda t, r: t.assign(consent="Yes"),
    "late answer": lambda t, r: t.assign(flag=(t.index > r.integers(ROWS)) * 1),
    "age": lambda t, r: t.assign(aldur=r.integers(18, 70, ROWS)),
    "comment": lambda t, r: t.assign(note=[f"remark {n}" for n in r.integers(0, 900, ROWS)]),
    "total": lambda t, r: t.assign(tot=t["q5"] + t["q6"]),
    "second scale": lambda t, r: t.join(
        survey(7, rows=ROWS)[::-1].set_axis(t.index).add_prefix("B")
    ),
    "words": in_words,
    "stray word": lambda t, r: in_words(t, r, "oops"),
}
OPTIONS = [
    {},
    {"missing_codes": [-99, 9, 44, "oops"]},
    {"where": "wave=2"},
    {"items": "q2:q8", "reverse": ["q5"]},
    {"frequencies": "wave", "exclude": "q1"},
]


def outcome(data, options):
    try:
        rows = ek.read(data, **options)
        return rows, ek.correlate(rows)
    except ek.DataError as error:
        return [
            problem.split(": ", 1)[-1] if problem[:3] == "In " else problem
            for problem in error.problems
        ], error.remedies


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(sorted(CHANGES)), max_size=4, unique=True),
    st.sampled_from(OPTIONS),
    st.sampled_from([".csv", ".parquet"]),
    st.booleans(),
    seeds,
)
def test_same_outcome(tmp_path, changes, options, suffix, has_means, seed):
    random = np.random.default_rng(seed)
    table = survey(random.choice([4, 5]), 0.02, ROWS).assign(wave=np.arange(ROWS) // 600 + 1)
    for change in {name.replace("stray word", "words"): name for name in changes}.values():
        table = CHANGES[change](table, random)
    if has_means:
        table = pd.concat([table, table.mean(numeric_only=True).to_frame().T], ignore_index=True)
    path = tmp_path / f"rows{suffix}"
    if suffix == ".csv":
        table.to_csv(path, index=False)
    else:
        table.to_parquet(path, row_group_size=333)
    (streamed, first), (held, second) = outcome(path, options), outcome(table, options)
    if isinstance(held, list):
        assert (streamed, first) == (held, second)
        return
    assert isinstance(streamed, Stream)
    assert (streamed.items, streamed.source.left_out) == (held.items, held.source.left_out)
    assert set(streamed.source.notes) == set(held.source.notes)
    assert (first.method, first.n_obs) == (second.method, pytest.approx(second.n_obs))
    close(first.matrix, second.matrix, 1e-10)
    chunks = list(streamed.chunks())
    np.testing.assert_array_equal(np.vstack([chunk.values for chunk in chunks]), held.values)
    np.testing.assert_array_equal(np.hstack([chunk.index for chunk in chunks]), held.index)


@given(seeds, st.integers(1, 9), st.sampled_from([0, 1, 3]))
def test_tallies_merge_exactly(seed, parts, digits):
    random = np.random.default_rng(seed)
    values = random.normal(0, [1, 4, 30, 1000], (700, 4)).round(digits)
    values[random.random(values.shape) < 0.1] = np.nan
    tally = Tally.of(values[:0])
    for part in np.array_split(values, parts):
        tally = tally.merged(Tally.of(np.asfortranarray(part)))
    for j, column in enumerate(values.T):
        counts, levels = Counter(column[~np.isnan(column)].tolist()), tally.levels(j)
        assert levels == Tally.of(values).levels(j)
        assert levels.items() <= counts.items()
        assert {*sorted(counts)[:8], *sorted(counts)[-8:]} <= levels.keys()
        assert tally.answered[j] == counts.total()


def test_a_file_that_changes_is_not_scored(tmp_path):
    table, path = survey(5), tmp_path / "a.parquet"
    table.to_parquet(path)
    stream = ek.read(path)
    result = ek.efa(stream, 2)
    table.clip(lower=3).to_parquet(path)
    with pytest.raises(ek.DataError, match="has changed"):
        result.scores(stream)
