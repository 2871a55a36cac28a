import signal
import threading

import numpy as np
import pytest
from support import FACTORS, close, matching, pearson, real, reference, simulate

import efakit as ek
from efakit.core.draws import run_draws
from efakit.extraction.methods import METHODS
from efakit.inference.bootstrap import alignment
from efakit.inference.resampling import _one_by_one, resampler


@pytest.mark.parametrize(
    ("data", "name", "options", "robust"),
    [
        ("holzinger", "oblimin", {"method": "ml"}, False),
        ("holzinger", "varimax", {"method": "ml", "rotation": "varimax"}, False),
        ("bfi", "oblimin", {"method": "ml"}, False),
        ("bfi", "robust", {"method": "ml"}, True),
        ("bfi", "ordinal", {"correlation": "polychoric"}, None),
    ],
)
def test_analytic_errors_agree_with_lavaan(data, name, options, robust):
    result, theirs = ek.efa(real(data), FACTORS[data], **options), reference("errors")[data][name]
    errors = result.standard_errors(robust)
    order = np.abs(matching(theirs["loadings"], result.loadings))
    tolerance = 2e-3
    close(errors.loadings, theirs["loadings_se"] @ order, tolerance)
    close(errors.phi, order.T @ theirs["phi_se"] @ order, tolerance)


@pytest.mark.parametrize(
    "rotation", ["oblimin", "promax", "varimax", ek.Oblimin(normalize="cureton-mulaik")]
)
def test_the_delta_method_matches_the_parametric_bootstrap(rotation):
    result = ek.efa(ek.Correlation(real("holzinger").corr(), 20_000), 3, rotation=rotation)
    errors, bootstrap = result.standard_errors(), result.bootstrap(3000)
    np.testing.assert_allclose(errors.loadings, bootstrap.loadings_se, rtol=0.06)
    np.testing.assert_allclose(errors.phi, bootstrap.phi_se, rtol=0.06, atol=1e-9)
    assert bootstrap.notes[0].code == "parametric_bootstrap"


@pytest.mark.parametrize("name", FACTORS)
def test_ml_errors_under_a_sharp_geomin_match_simulation(name):
    # lavaan is no reference here: its errors stray from this simulation by about .002 or more.
    result = ek.efa(real(name), FACTORS[name], preset="lavaan")
    huge = ek.efa(
        ek.Correlation(result.fit.implied, result.n_obs * 100**2), FACTORS[name], preset="lavaan"
    )
    np.testing.assert_allclose(
        result.standard_errors().loadings, 100 * huge.bootstrap(3000).loadings_se, rtol=0.06
    )


CHOICES = [{"method": method} for method in METHODS]
CHOICES += [{"rotation": rotation} for rotation in ("promax", "geomin", "varimax", None)]
CHOICES += [{"correlation": kind} for kind in ("spearman", "kendall", "polychoric")]
CHOICES += [{"missing": "fiml"}, {"preset": "spss"}]


@pytest.mark.parametrize("options", CHOICES, ids=str)
def test_intervals_surround_the_estimate(options):
    data = simulate(0, n=500).round()
    data.iloc[::17, 2] = np.nan
    result = ek.efa(data * np.tile([1, -1], 6), 3, **options)
    bootstrap = result.bootstrap(100)
    assert bootstrap.n_failed == 0
    for name in ("loadings", "phi", "communalities"):
        lower, upper = (
            getattr(bootstrap, f"{name}_{end}").to_numpy() for end in ("lower", "upper")
        )
        assert (lower - 1e-9 <= getattr(result, name).to_numpy()).all()
        assert (getattr(result, name).to_numpy() <= upper + 1e-9).all()


def test_phi_is_aligned_as_well_as_the_loadings():
    result = ek.efa(pearson("bfi"), 5)
    bootstrap = result.bootstrap(300)
    assert (bootstrap.phi_upper - bootstrap.phi_lower).to_numpy().max() < 0.15
    close(bootstrap.loadings_se, result.standard_errors(robust=True).loadings, 0.01)
    assert bootstrap.stability["N1"] == 1
    assert "Kept" in bootstrap.summary()


def test_alignment_settles_two_claims_on_one_factor():
    close(alignment(np.array([[[0.9, -0.8], [0.1, -0.6]]]), np.eye(2))[0], np.diag([1, -1]), 0)


@pytest.mark.parametrize(
    "weights",
    [None, np.arange(301) % 3 + 1, np.linspace(0.2, 3, 301)],
    ids=["unweighted", "frequencies", "sampling"],
)
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("room", [0, 10**7])
def test_quick_replicates_are_the_matrices_of_resampled_rows(monkeypatch, weights, gaps, room):
    monkeypatch.setattr("efakit.inference.resampling._MOST_PRODUCT_CELLS", room)
    answers = real("holzinger").mask(np.random.default_rng(0).random((301, 9)) < gaps)
    option = "frequencies" if weights is not None and weights.dtype == int else "weights"
    estimate = ek.correlate(
        ek.read(answers + 1e6, **{option: weights}), missing="pairwise"
    ).estimate
    quick = resampler(estimate, estimate.matrix)(np.random.default_rng(0), 1)
    close(quick, _one_by_one(estimate, np.random.default_rng(0), 1), 1e-9)


@pytest.mark.parametrize("correlation", ["pearson", "polychoric"])
def test_replicates_centre_on_the_weighted_estimate(correlation):
    answers = real("bfi_gaps").iloc[:, :5]
    weights = np.where(answers["A2"] == answers["A3"], 2.5, 1.0)
    result = ek.efa(ek.read(answers, weights=weights), 1, correlation=correlation)
    close(result.bootstrap(200).replicates.loadings.mean(axis=0), result.loadings, 0.005)


def test_a_constrained_model_has_both_kinds_of_error():
    result = ek.cfa(simulate(0, n=2000), "a =~ q1 + q2 + q3 + q4; b =~ q5 + q6 + q7 + q8")
    np.testing.assert_allclose(
        result.bootstrap(400).loadings_se, result.standard_errors().loadings, rtol=0.15
    )


def test_failed_replicates_are_counted():
    data = simulate(0).assign(rare=[1, 1] + [0] * 298)
    bootstrap = ek.efa(data, 3, items="all", correlation="pearson").bootstrap(200)
    assert 10 < bootstrap.n_failed < 50  # both rows are missed with probability e⁻²
    assert str(bootstrap.n_failed) in bootstrap.notes[0].message


def test_a_seed_gives_the_same_numbers_on_one_thread_and_two(monkeypatch):
    runs = []
    for threads in ("1", "2"):
        monkeypatch.setenv("EFAKIT_NUM_THREADS", threads)
        result = ek.efa(real("bfi"))
        runs.append(
            [result.parallel.draws, result.to_dict(), result.bootstrap(200, seed=4).to_dict()]
        )
    assert runs[0] == runs[1]
    assert result.bootstrap(200, seed=5).to_dict() != runs[0][2]


@pytest.mark.parametrize("threads", [1, 2])
def test_long_draws_use_the_threads_allowed(monkeypatch, threads):
    monkeypatch.setenv("EFAKIT_NUM_THREADS", str(threads))
    meeting, started = threading.Barrier(threads, timeout=30), []

    def task(random, size):
        started.append(size)
        if len(started) == 1:
            threading.Event().wait(0.05)
        else:
            meeting.wait()
        return threading.get_ident()

    assert len(set(run_draws(task, 5, 1, 0, "")[1:])) == threads


def test_ctrl_c_stops_the_draws(request):
    # A shell starts background jobs with Ctrl-C ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    started = []

    def task(random, size):
        started.append(size)
        if len(started) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        threading.Event().wait(0.01)

    with pytest.raises(KeyboardInterrupt):
        run_draws(task, 1000, 1, 0, "")
    assert len(started) < 100


def test_efa_chooses_the_number_of_factors_and_says_so():
    result = ek.efa(real("holzinger"))
    assert (result.n_factors, result.notes) == (3, ())
    assert "Parallel analysis suggests 3 factors." in " ".join(result.summary().split())
    with pytest.raises(ek.ModelError, match="no factor"):
        ek.efa(np.random.default_rng(1).standard_normal((300, 10)))


def test_review_drop_and_rename():
    data = real("holzinger").assign(noise=np.random.default_rng(0).standard_normal(301))
    result = ek.efa(data, 3)
    review = result.review()
    assert (review.weak, review.cross_loading, review.thin_factors) == (("noise",), ("x9",), ())
    trimmed = result.drop(review.weak).rename({"F1": "verbal"})
    close(trimmed.loadings, ek.efa(real("holzinger"), 3).loadings, 1e-12)
    assert list(trimmed.phi.columns) == ["verbal", "F2", "F3"]
    assert result.drop(["noise", "x7"]).review(0.55).thin_factors
