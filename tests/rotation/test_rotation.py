import numpy as np
import pytest
from hypothesis import given
from support import FACTORS, close, pearson, reference, same_solution, seeds, surveys

import efakit as ek
from efakit.rotation.base import Criterion
from efakit.rotation.table import ROTATIONS

READY = [name for name in ROTATIONS if name != "target"]
CRITERIA = [ROTATIONS[name] for name in READY if isinstance(ROTATIONS[name], Criterion)]
CRITERIA += [ek.CrawfordFerguson(0.3), ek.Target(np.where(np.eye(9, 4), np.nan, 0.1))]
AS_IN_R = {
    "oblimin": "oblimin",
    "oblimin_kaiser": ek.Oblimin(normalize=True),
    "oblimin_negative": ek.Oblimin(-0.5),
    "oblimin_positive": ek.Oblimin(0.3),
    "varimax": "varimax",
    "varimax_raw": ek.Varimax(normalize=False),
    "promax": "promax",
    "promax_cubic": ek.Promax(3),
    "promax_psych": ek.Promax(variant="psych"),
}


@pytest.fixture(scope="module")
def bfi():
    return ek.efa(pearson("bfi"), 5)


@pytest.mark.parametrize("data", FACTORS)
@pytest.mark.parametrize("name", AS_IN_R)
def test_agrees_with_r(data, name):
    stored = reference("core")[data]
    expected = stored["rotations"][name]
    same_solution(ek.rotate(stored["unrotated"], AS_IN_R[name]), expected, 1e-6)
    same_solution(ek.efa(pearson(data), FACTORS[data], rotation=AS_IN_R[name]), expected, 1e-4)


@pytest.mark.parametrize(
    "criterion", [*CRITERIA, ek.Oblimin(0.4), ek.GeneralizedOblimin(0.5)], ids=repr
)
@given(seeds)
def test_gradient_matches_finite_differences(criterion, seed):
    loadings, direction = np.random.default_rng(seed).uniform(-0.8, 0.8, (2, 9, 4))
    gradient = criterion.value_and_gradient(loadings)[1]
    rise = criterion.value(loadings + 1e-6 * direction) - criterion.value(
        loadings - 1e-6 * direction
    )
    close((gradient * direction).sum(), rise / 2e-6, 1e-6)


@pytest.mark.parametrize("rotation", READY)
@given(surveys)
def test_no_rotation_changes_the_model(rotation, data):
    unrotated = ek.efa(data, 3, rotation=None)
    result = unrotated.rotate(rotation)
    start, pattern, phi = (t.to_numpy() for t in (unrotated.loadings, result.loadings, result.phi))
    close(pattern @ phi @ pattern.T, start @ start.T, 1e-9)
    close(result.communalities, unrotated.communalities, 1e-9)
    close(
        ek.assess(data.corr(), pattern, phi, n_obs=len(data)).chi_square,
        unrotated.fit.chi_square_bartlett,
        1e-6,
    )
    assert ek.compare(unrotated, result).same_fit


@pytest.mark.parametrize("rotation", ["oblimin", "promax", "varimax"])
@given(surveys, seeds)
def test_phi_and_the_transform_follow_the_sorting(rotation, data, seed):
    unrotated = ek.extract(data.corr(), 3).loadings
    turned = unrotated @ np.linalg.qr(np.random.default_rng(seed).standard_normal((3, 3)))[0]
    result, expected = ek.rotate(turned, rotation), ek.rotate(unrotated, rotation)
    close(result.loadings, expected.loadings, 1e-6)
    close(result.phi, expected.phi, 1e-6)
    close(turned @ result.transform, result.loadings, 1e-12)
    close(np.linalg.inv(result.transform.T @ result.transform), result.phi, 1e-9)
    assert (np.diff(np.diag(result.phi @ result.loadings.T @ result.loadings)) <= 0).all()
    assert (result.loadings.sum(axis=0) > 0).all()


def test_one_factor_is_never_all_negative():
    close(ek.rotate([[-0.5], [-0.6], [-0.7]]).loadings, [[0.5], [0.6], [0.7]], 0)


def test_oblimin_minimum_on_all_rows_of_bfi():
    bfi = ek.efa(pearson("bfi_gaps"), 5)
    close(bfi.rotated.criterion, 0.20656823, 5e-9)
    close(ek.Oblimin().value(bfi.loadings), 0.20656823, 5e-9)
    assert [minimum.starts for minimum in bfi.rotated.minima] == [31]


@pytest.mark.parametrize(("gamma", "largest"), [(0, 0.33), (0.5, 0.91)])
def test_gamma_raises_the_factor_correlations(bfi, gamma, largest):
    result = bfi.rotate(ek.Oblimin(gamma))
    close(np.abs(np.triu(result.phi, 1)).max(), largest, 0.005)
    assert ("high_factor_correlation" in [note.code for note in result.notes]) == (gamma > 0)


def test_collapse_is_an_error_that_names_gamma(bfi):
    with pytest.raises(ek.ModelError, match=r"gamma \(γ\) = 0.8"):
        bfi.rotate(ek.Oblimin(0.8))


@pytest.mark.parametrize(("high", "low", "value"), [(0.7, 0.2, 0.8427), (0.8, 0.1, 1.2675)])
def test_generalized_oblimin_on_the_sources_matrices(high, low, value):
    close(ek.GeneralizedOblimin(0.5).value([[high, low], [low, high]] * 2), value, 1e-12)


def test_generalized_oblimin_destroys_simple_structure_and_says_so(bfi):
    clusters = 0.8 * np.repeat(np.eye(3), 3, axis=0)
    row = ek.rotate(clusters, ek.GeneralizedOblimin(0.5)).loadings[0]
    assert np.sort(np.abs(row))[-2] > 0.2
    assert "generalized_oblimin" in [note.code for note in bfi.rotate("generalized_oblimin").notes]


def test_the_sources_promax_example():
    start = [[0.8, 0.1], [0.7, 0.2], [0.2, 0.7], [0.1, 0.8]]
    result = ek.rotate(start, ek.Promax(power=2, start=None, rescale=False))
    close(result.transform, [[7 / 9, -11 / 90], [-11 / 90, 7 / 9]], 1e-12)
    close(result.loadings, [[0.61, -0.02], [0.52, 0.07], [0.07, 0.52], [-0.02, 0.61]], 1e-12)
    close(result.phi[0, 1] / result.phi[0, 0], 0.3067, 5e-5)


def test_spss_promax_regresses_normalised_powers_on_raw_loadings(bfi):
    varimax = bfi.rotate("varimax").loadings.to_numpy()
    unit = varimax / np.linalg.norm(varimax, axis=1, keepdims=True)
    fitted = np.linalg.lstsq(varimax, unit * np.abs(unit) ** 3, rcond=None)[0]
    fitted *= np.sqrt(np.linalg.inv(fitted.T @ fitted).diagonal())
    expected = {"loadings": varimax @ fitted, "phi": np.linalg.inv(fitted.T @ fitted)}
    same_solution(bfi.rotate(ek.Promax(variant="spss")), expected, 1e-7)


@pytest.mark.parametrize("rotation", ["oblimin", "varimax", ek.Oblimin(normalize=True)])
def test_a_row_of_zeros_stays_zero(rotation):
    loadings = [[0.7, 0.3], [0.6, 0.3], [0.5, -0.4], [0.6, -0.5], [0, 0]]
    close(ek.rotate(loadings, rotation).loadings[-1], 0, 0)
