import numpy as np
import pandas as pd
import pytest
from support import FACTORS, close, matching, pearson, real, reference, same_solution

import efakit as ek

BOTH_GEOMETRIES = [
    "equamax",
    "parsimax",
    "crawford_ferguson",
    "geomin",
    "infomax",
    "bentler",
    "oblimin",
    "bifactor",
    "bigeomin",
    "simplimax",
    "target",
    "partial",
]


def as_in_r(name, stored, oblique):
    target = np.array(stored["target"])
    options = {
        "crawford_ferguson": {"kappa": 0.3},
        "simplimax": {"n_zeros": target.size - len(target)},
        "target": {"matrix": target},
        "partial": {"matrix": np.where(target == 0, 0, np.nan)},
    }.get(name, {})
    return ek.named_rotation(
        name.replace("partial", "target"), oblique=oblique, normalize=False, **options
    )


@pytest.mark.parametrize("data", FACTORS)
@pytest.mark.parametrize("geometry", ["oblique", "orthogonal"])
@pytest.mark.parametrize("name", BOTH_GEOMETRIES)
def test_each_criterion_agrees_with_gparotation(name, geometry, data):
    stored = reference("families")[data]
    criterion, theirs = as_in_r(name, stored, geometry == "oblique"), stored["both"][name][geometry]
    ours = ek.rotate(stored["unrotated"], criterion)
    close(criterion.value(theirs["loadings"]), theirs["criterion"], 1e-7)
    close(ours.criterion, theirs["criterion"], 1e-7)
    same_solution(ours, theirs, 1e-5)


@pytest.mark.parametrize("data", FACTORS)
@pytest.mark.parametrize(
    ("name", "rotation"),
    [
        ("quartimax", "quartimax"),
        ("cureton_mulaik", ek.Varimax("cureton-mulaik")),
        ("cureton_mulaik_oblimin", ek.Oblimin(normalize="cureton-mulaik")),
    ],
)
def test_row_weights_agree_with_gparotation(name, rotation, data):
    stored = reference("families")[data]
    same_solution(ek.rotate(stored["unrotated"], rotation), stored[name], 1e-6)


def test_geomin_reports_its_local_minima():
    result = ek.efa(real("bfi"), 8, rotation="geomin", starts=100)
    values = [minimum.criterion for minimum in result.rotated.minima]
    assert len(values) > 1
    close(values[0], result.rotated.criterion, 1e-6)
    assert "local_minima" in [note.code for note in result.notes]


def test_a_labelled_target_is_matched_by_name_and_keeps_its_order():
    data = real("holzinger")
    cells = np.where(np.repeat(np.eye(3), 3, axis=0), np.nan, 0)
    target = pd.DataFrame(cells, data.columns, ["visual", "verbal", "speed"])
    loadings = ek.efa(data, 3, rotation=ek.Target(target[::-1])).loadings
    assert list(loadings.idxmax(axis=1)) == list(np.repeat(target.columns, 3))
    with pytest.raises(ek.OptionError, match="no row for x1"):
        ek.efa(data, 3, rotation=ek.Target(target[1:]))


def test_the_general_factor_stays_first():
    result = ek.efa(ek.example("harman"), 4, rotation="bifactor")
    assert result.factors == ("G", "F1", "F2", "F3")
    close(ek.named_rotation("bifactor").value(result.loadings), result.rotated.criterion, 1e-10)


@pytest.mark.parametrize("name", FACTORS)
def test_schmid_leiman_and_congruence_agree_with_psych(name):
    data, k, stored = pearson(name), FACTORS[name], reference("families")[name]
    result = ek.efa(data, k)
    ours = result.schmid_leiman()
    close(ours, stored["schmid_leiman"] @ matching(stored["schmid_leiman"], ours), 1e-4)
    close(
        ek.congruence(ek.efa(data, k, method="ml").unrotated, result.unrotated[::-1]),
        stored["congruence"],
        1e-5,
    )


@pytest.mark.parametrize("name", FACTORS)
@pytest.mark.parametrize(
    ("preset", "rotation"),
    [
        ("lavaan", "geomin"),
        ("lavaan", "varimax"),
        ("lavaan", "oblimin"),
        ("psych", "oblimin"),
        ("psych", "quartimax"),
        ("psych", "equamax"),
    ],
)
def test_presets_reproduce_their_programs(preset, rotation, name):
    ours = ek.efa(real(name), FACTORS[name], preset=preset, rotation=rotation)
    same_solution(ours, reference("families")[name][preset][rotation], 1e-4)


def test_a_preset_sets_only_what_is_left_unset():
    data = real("bfi_gaps")
    spss = ek.efa(data, 5, preset="spss")
    assert (spss.recipe.method, spss.n_obs, spss.recipe.rotation) == (
        "paf",
        2436,
        ek.Oblimin(normalize=True),
    )
    assert spss.rotate("promax").recipe.rotation == ek.Promax(variant="spss")
    assert ek.efa(data, 5, preset="lavaan").recipe.rotation == ek.Geomin(0.001)
    own = ek.efa(data, 5, preset="spss", method="minres", missing="pairwise", rotation=ek.Oblimin())
    close(own.loadings, ek.efa(data, 5, correlation="pearson").loadings, 0)


def test_the_spss_preset_stops_paf_where_spss_does():
    correlations = real("holzinger").corr().to_numpy()
    communalities, moved = 1 - 1 / np.linalg.inv(correlations).diagonal(), 1
    while moved >= 0.001:
        values, vectors = np.linalg.eigh(correlations + np.diag(communalities - 1))
        updated = vectors[:, -3:] ** 2 @ values[-3:]
        communalities, moved = updated, np.abs(updated - communalities).max()
    close(ek.efa(real("holzinger"), 3, preset="spss").communalities, communalities, 1e-12)
