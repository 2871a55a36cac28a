import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import close, simulate

import efakit as ek
from efakit.sklearn import FactorAnalysis


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("n_factors", [None, 2])
def test_passes_scikit_learns_checks(n_factors):
    check_estimator(FactorAnalysis(n_factors))


def test_works_in_a_pipeline_and_cross_validation_prefers_the_true_model():
    answers = simulate(0)
    answers.iloc[::7, 2] = np.nan
    steps = make_pipeline(StandardScaler(), FactorAnalysis(3)).set_output(transform="pandas")
    scores = steps.fit_transform(answers)
    assert list(scores.columns) == ["F1", "F2", "F3"]
    close(scores, ek.efa(answers, 3).scores(answers), 1e-6)
    assert (
        cross_val_score(steps, answers).mean() > cross_val_score(FactorAnalysis(1), answers).mean()
    )


def test_score_is_the_gaussian_log_likelihood():
    answers = simulate(1) * 3 + 2
    fit = FactorAnalysis(3).fit(answers)
    implied = fit.components_.T @ fit.phi_ @ fit.components_ + np.diag(fit.noise_variance_)
    close(
        fit.score(answers),
        multivariate_normal(answers.mean(), implied).logpdf(answers).mean(),
        1e-9,
    )


def test_awkward_columns_warn_and_keep_the_number_of_factors():
    answers = simulate(2)
    for table, warning in (
        (answers.assign(same=1.0), "No variation in same"),
        (answers.assign(copy=answers["q1"]), "smoothed"),
        (answers.iloc[:, :3], "principal components"),
    ):
        with pytest.warns(UserWarning, match=warning):
            assert FactorAnalysis(2).fit(table).loadings_.shape == (table.shape[1], 2)
