"""What must hold for a constrained model under every estimator."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from support import close, seeds, simulate

import efakit as ek

# The estimator, whether the answers are ratings, and whether they have gaps.
SETTINGS = {
    "ml": ("ml", False, False),
    "mlm": ("mlm", False, False),
    "mlmv": ("mlmv", False, False),
    "mlr with gaps": ("mlr", False, True),
    "wlsmv": ("wlsmv", True, False),
    "ulsmv": ("ulsmv", True, False),
    "auto": ("auto", False, False),
    "auto with gaps": ("auto", False, True),
    "auto with ratings": ("auto", True, False),
}
MODEL = {"F": ["q1", "q2", "q3", "q4"], "G": ["q5", "q6", "q7", "q8"]}
ITEMS = [*MODEL["F"], *MODEL["G"]]

each_setting = pytest.mark.parametrize("setting", SETTINGS)
few = settings(max_examples=3, phases=[Phase.generate])


def answers(seed, setting):
    _, is_rated, has_gaps = SETTINGS[setting]
    data, random = simulate(seed, k=2, n=500), np.random.default_rng(seed + 1)
    if is_rated:
        data = data.apply(np.digitize, bins=[-0.8, 0, 0.7]) + 1.0
    if has_gaps:
        data = data.mask(random.random(data.shape) < 0.1)
    return data.assign(site=random.choice(["a", "b"], len(data), p=[0.4, 0.6]))


def fitted(data, setting, model=MODEL, **options):
    result = ek.cfa(data, model, estimator=SETTINGS[setting][0], **options)
    assert result.converged
    return result


def invariant(data, setting, model=MODEL):
    locations = "thresholds" if SETTINGS[setting][1] else "intercepts"
    return fitted(data, setting, model, group="site", equal=["loadings", locations])


def same_fit(ours, theirs):
    assert ours.fit.df == theirs.fit.df
    for name in ("chi_square", "rmsea", "cfi", "srmr"):
        close(getattr(ours.fit, name), getattr(theirs.fit, name), 1e-4)


def same_result(ours, theirs):
    same_fit(ours, theirs)
    close(ours.loadings.loc[ITEMS, list(MODEL)], theirs.loadings.loc[ITEMS, list(MODEL)], 1e-5)


def unscaled(result):
    """What the estimator minimises, on the scale of a chi-square."""
    return result.problem.size * result.point.value


@each_setting
@few
@given(seed=seeds)
def test_the_choice_of_marker_does_not_matter(setting, seed):
    data, random = answers(seed, setting), np.random.default_rng(seed)
    marked = {f: dict.fromkeys(own) | {str(random.choice(own)): 1} for f, own in MODEL.items()}
    same_result(fitted(data, setting, marked), fitted(data, setting))


# Under "auto" the preset changes the test too.
@pytest.mark.parametrize("setting", [name for name in SETTINGS if not name.startswith("auto")])
@few
@given(seed=seeds)
def test_the_preset_changes_only_the_scales(setting, seed):
    data, missing = answers(seed, setting), "fiml" if SETTINGS[setting][2] else "listwise"
    same_result(fitted(data, setting, preset="lavaan", missing=missing), fitted(data, setting))


@few
@given(seed=seeds)
def test_the_preset_keeps_the_default_estimates_of_complete_measurements(seed):
    data = answers(seed, "auto")
    ours, theirs = fitted(data, "auto"), fitted(data, "auto", preset="lavaan")
    assert ours.fit.df == theirs.fit.df
    close(
        [ours.fit.likelihood_ratio, ours.fit.srmr], [theirs.fit.chi_square, theirs.fit.srmr], 1e-4
    )
    close(ours.loadings, theirs.loadings, 1e-5)


@each_setting
@few
@given(seed=seeds)
def test_the_order_of_items_does_not_matter(setting, seed):
    data, random = answers(seed, setting), np.random.default_rng(seed)
    model = {factor: list(random.permutation(MODEL[factor])) for factor in reversed(MODEL)}
    shuffled = data[random.permutation(data.columns)]
    same_result(fitted(shuffled, setting, model), fitted(data, setting))


@each_setting
@few
@given(seed=seeds)
def test_the_order_of_rows_does_not_matter(setting, seed):
    data = answers(seed, setting)
    shuffled = data.sample(frac=1, random_state=seed)
    same_result(invariant(shuffled, setting), invariant(data, setting))


@each_setting
@few
@given(seed=seeds)
def test_the_reference_group_does_not_matter(setting, seed):
    data = answers(seed, setting)
    first, last = invariant(data, setting), invariant(data.replace({"site": {"a": "c"}}), setting)
    assert (list(first.groups), list(last.groups)) == (["a", "b"], ["b", "c"])
    same_result(last.groups["c"], first.groups["a"])


@each_setting
@pytest.mark.parametrize("fit", [fitted, invariant])
@few
@given(seed=seeds)
def test_the_units_of_items_do_not_matter(setting, fit, seed):
    data = answers(seed, setting)
    moved = data.assign(q1=1e4 * data.q1, q2=data.q2 + 1e6, q7=3 * data.q7 - 50)
    if not SETTINGS[setting][1]:
        moved["q5"] /= 1e4
    elif setting.startswith("auto"):
        # "auto" recognises ratings by their codes.
        options = {"group": "site", "equal": ["loadings", "thresholds"]} if fit is invariant else {}
        same_result(fitted(moved, setting, correlation="polychoric", **options), fit(data, setting))
        return
    same_result(fit(moved, setting), fit(data, setting))


@each_setting
@few
@given(seed=seeds)
def test_a_nested_model_never_fits_better(setting, seed):
    data = answers(seed, setting)
    chain = [
        fitted(data, setting, MODEL | {"G": [*MODEL["G"], "q1"]}, group="site"),
        fitted(data, setting, group="site"),
        fitted(data, setting, group="site", equal="loadings"),
        fitted(data, setting, group="site", equal="loadings", orthogonal=True),
    ]
    assert (np.diff([result.fit.df for result in chain]) > 0).all()
    assert (np.diff([unscaled(result) for result in chain]) > -1e-6).all()


def test_mlr_is_unbiased_with_valid_errors_for_skewed_answers_missing_at_random():
    random, n = np.random.default_rng(0), 200
    loadings = np.array([0.8, 0.7, 0.6, 0.7, 0.6, 0.8])
    # FIML is consistent for skewed answers only if the rest depend on q1 linearly, with constant
    # variance. A triangular root gives that; a skewed factor with skewed residuals does not.
    root = np.linalg.cholesky(np.outer(loadings, loadings) + np.diag(1 - loadings**2))
    tables = []
    for _ in range(150):
        # Skewness 1.4 and excess kurtosis 3, at mean 0 and variance 1.
        draws = (random.chisquare(4, (n, 6)) - 4) / np.sqrt(8)
        values = draws @ root.T
        chance = np.where(values[:, :1] > 0, 0.4, 0.1)
        values[:, 3:][random.random((n, 3)) < chance] = np.nan
        data = pd.DataFrame(values, columns=ITEMS[:6])
        table = ek.cfa(data, {"F": ITEMS[:6]}, estimator="mlr").parameters
        tables.append(table.query("op == '=~'")[["estimate", "se"]].to_numpy())
    estimates, errors = np.transpose(tables, (2, 0, 1))
    spread = estimates.std(axis=0, ddof=1)
    close(errors.mean(axis=0) / spread, 1, 0.15)
    close((estimates.mean(axis=0) - loadings) / (spread / np.sqrt(len(estimates))), 0, 3)
