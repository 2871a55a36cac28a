import numpy as np
import pytest
from support import close, simulate

import efakit as ek
from efakit.inference.retention.parallel import parallel_analysis
from efakit.moments import wide


@pytest.fixture(scope="module")
def rows():
    return simulate(0, per_factor=401, n=80) + 1e6


@pytest.mark.parametrize("weighted", [False, True])
def test_matches_the_dense_path(rows, weighted, monkeypatch):
    data = ek.read(rows, weights=np.arange(80) % 3 + 1 if weighted else None)
    quick = ek.efa(data, 3)
    assert "matrix" not in vars(quick.correlation.estimate)
    monkeypatch.setattr(wide, "_FEWEST_ITEMS", 10**6)
    dense = ek.efa(data, 3)
    assert (quick.correlation.estimate.wide is None, dense.correlation.estimate.wide is None) == (
        False,
        True,
    )
    for name in ("loadings", "phi", "communalities"):
        close(getattr(quick, name), getattr(dense, name), 1e-6)
    close(quick.variance / dense.variance, 1, 1e-6)
    close(quick.scores(rows), dense.scores(rows), 1e-6)
    close(quick.fit.srmr, dense.fit.srmr, 1e-10)
    close(quick.fit.residuals, dense.fit.residuals, 1e-6)
    assert np.diff(quick.extraction.history).max() <= 1e-9


def test_retention_reports_and_saving_need_no_matrix(rows, tmp_path):
    result = ek.efa(rows)
    assert result.n_factors == ek.retain(rows, draws=50).suggestions["parallel"] == 3
    assert "no answer" in " ".join(ek.retain(rows, draws=50).summary().split())
    result.report(tmp_path / "r.html")
    result.save(tmp_path / "r.json")
    assert "strongest items" in result.summary()
    assert "matrix" not in vars(result.correlation.estimate)
    assert ek.load(tmp_path / "r.json").summary() == result.summary()


def test_the_null_eigenvalues_are_those_of_random_rows():
    random = np.random.default_rng(0)
    spectra = [
        ek.correlate(random.standard_normal((40, 1200))).estimate.eigenvalues() for _ in range(300)
    ]
    null = parallel_analysis(ek.correlate(random.standard_normal((40, 1200))).estimate)
    close(null.null_mean, np.mean(spectra, axis=0), 0.15)
    close(null.null_upper[0], np.quantile(spectra, 0.95, axis=0)[0], 0.3)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: ek.efa(x, 2).fit.residuals, "limit is 20,000"),
        (lambda x: ek.efa(x, 2, method="paf"), "Use MINRES"),
        (lambda x: ek.efa(x, 2, correlation="spearman"), "fewer items"),
        (lambda x: ek.efa(x, 2).bootstrap(), "wide data"),
        (lambda x: ek.efa(x, 30), "at most 19"),
        (lambda x: ek.efa(x, 301), "1 to 300"),
        (lambda x: ek.efa(x[:, :9], 2, starts=10**7), "10,000"),
        (lambda x: ek.efa(x[:, :9], 2).bootstrap(10**7), "1,000,000"),
    ],
)
def test_limits_are_refused_with_a_remedy(call, words):
    with pytest.raises(ek.EfakitError, match=words):
        call(simulate(0, k=2, per_factor=10_500, n=20).to_numpy())


@pytest.mark.parametrize("n_obs", [150, 1000])
def test_many_items_get_the_null_of_drawn_matrices(n_obs, monkeypatch):
    estimate = ek.Correlation(np.eye(201), n_obs).estimate
    quick = parallel_analysis(estimate)
    monkeypatch.setattr("efakit.inference.retention.parallel.MOST_DRAWN_ITEMS", 201)
    drawn = parallel_analysis(estimate, 400, factors=False)
    np.testing.assert_allclose(quick.null_mean[:20], drawn.null_mean[:20], rtol=0.006)
    # A 95th percentile of 400 draws has a sampling error of its own, about 0.3%.
    np.testing.assert_allclose(quick.null_upper[:20], drawn.null_upper[:20], rtol=0.01)


def test_a_note_says_when_width_changes_the_kind_of_correlation():
    answers = np.random.default_rng(0).integers(0, 2, (100, 1001))
    found = ek.correlate(answers)
    assert (found.method, [note.code for note in found.notes]) == ("pearson", ["wide_pearson"])
