"""What the plots draw."""

import subprocess
import sys
import warnings
from dataclasses import replace
from io import BytesIO
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text
from support import DATA

import efakit as ek
from efakit.core.errors import ModelError, OptionError
from efakit.inference.retention.parallel import ParallelAnalysis, parallel_analysis
from efakit.model.factors import FactorModel
from efakit.report.figures import figures
from efakit.report.numbers import bounded
from efakit.report.plots import Plots, lettering

matplotlib.use("Agg")
MODEL = "visual =~ x1 + x2 + x3; verbal =~ x4 + x5 + x6; speed =~ x7 + x8 + x9; x3 ~~ x5"
AWKWARD = ["<b>x</b>", "=1+1", "50% $a_1$ &", "a|b", "[red]", r"$\nope{$", "平静", "_x", "x9"]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def result():
    return ek.efa(ek.example("holzinger"), 3)


@pytest.fixture(scope="module")
def bootstrap(result):
    return result.bootstrap(30)


@pytest.fixture(scope="module")
def constrained():
    return ek.cfa(ek.example("holzinger"), MODEL)


def texts(labels):
    return [label.get_text() for label in labels]


def arrows(ax):
    return ax.findobj(FancyArrowPatch)


def test_scree_shows_eigenvalues_and_band(result):
    parallel = parallel_analysis(result.correlation.estimate, 20, factors=False)
    ax = result.plot.scree(parallel=parallel)
    observed, kept, mean = (line.get_ydata() for line in ax.lines)
    assert observed == pytest.approx(np.linalg.eigvalsh(result.fit.observed)[::-1])
    assert kept == pytest.approx(observed[:3])
    assert mean == pytest.approx(parallel.null_mean)
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == {*parallel.null_lower, *parallel.null_upper}


def test_only_the_method_runs_its_own_parallel_analysis(result):
    assert len(result.plot.scree().collections) == 1
    assert not figures(result, None, None)["scree"].draw().axes[0].collections


def test_heat_map_rows_match_their_labels(result):
    ax = result.plot()
    items = texts(ax.get_yticklabels())
    assert set(items[:3]) == {"x4", "x5", "x6"}
    assert np.array_equal(ax.images[0].get_array(), result.loadings.loc[items])
    assert ax.images[0].get_clim() == (-1, 1)


def test_wording_is_shown_and_negative_paths_are_dashed():
    ax = ek.efa(DATA / "inputs" / "labelled.sav", 2).plot.path()
    assert "tense. I feel tense" in texts(ax.texts)
    assert [arrow.get_linestyle() for arrow in arrows(ax)].count("--") == 1


def test_intervals_match_their_labels(result, bootstrap):
    ax = result.plot.intervals(bootstrap=bootstrap)
    labels, segments = texts(ax.get_yticklabels()), ax.collections[0].get_segments()
    assert len(segments) == 10  # x9 loads on two factors
    for ((lower, row), (upper, _)), estimate in zip(segments, ax.lines[0].get_xdata(), strict=True):
        cell = labels[int(row)], [x for x in labels[: int(row)] if x in result.factors][-1]
        tables = bootstrap.loadings_lower, result.loadings, bootstrap.loadings_upper
        assert [lower, estimate, upper] == [table.loc[cell] for table in tables]


def test_path_has_every_parameter_of_a_constrained_model(constrained):
    ax = constrained.plot.path()
    estimates = constrained.parameters.query("lhs != rhs")["standardized"]
    numbers = [text.get_text().replace("−", "-") for text in ax.texts if text.get_bbox_patch()]
    assert sorted(numbers) == sorted(bounded(value).text for value in estimates)
    assert len(arrows(ax)) == 9 + 3 + 1


def test_residual_map_is_the_lower_triangle(result):
    ax = result.plot.residuals()
    items = texts(ax.get_yticklabels())
    expected = np.tril(result.fit.residuals.loc[items, items], -1)
    assert np.array_equal(ax.images[0].get_array().filled(0), expected)


@pytest.mark.parametrize("rotation", ["oblimin", "varimax"])
def test_axes_meet_at_the_angle_of_the_correlation(result, rotation):
    rotated = result.rotate(rotation)
    ax = rotated.plot.axes("F3", 2)
    ax.figure.canvas.draw()
    on_page = [
        np.diff(ax.transData.transform(line.get_xydata()), axis=0)[0] for line in ax.lines[:2]
    ]
    units = np.array([direction / np.hypot(*direction) for direction in on_page])
    assert units[0] @ units[1] == pytest.approx(rotated.phi.loc["F3", "F2"])
    points = np.concatenate(
        [dots.get_offsets() for dots in ax.collections if hasattr(dots, "get_sizes")]
    )
    pattern = np.asarray(points) @ np.linalg.inv(units)
    expected = rotated.loadings[["F3", "F2"]].sort_values("F3").to_numpy()
    assert pattern[pattern[:, 0].argsort()] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["scree", "loadings", "path", "residuals", "axes"])
def test_given_axes_are_used_and_settings_left_alone(result, name):
    _, ax = pyplot.subplots()
    before = matplotlib.rcParams.copy()
    assert getattr(result.plot, name)(ax=ax) is ax
    assert ax.has_data() or ax.texts
    assert len(pyplot.get_fignums()) == 1
    assert matplotlib.rcParams == before


@pytest.mark.parametrize("has_cjk_font", [True, False])
def test_labels_stay_plain(has_cjk_font, monkeypatch):
    if not has_cjk_font:
        monkeypatch.setattr(lettering, "_installed_cjk", tuple)
    elif not lettering._installed_cjk():
        pytest.skip("no CJK font is installed")
    data = ek.example("holzinger")[[f"x{i}" for i in range(1, 10)]].set_axis(AWKWARD, axis=1)
    result = ek.efa(data, 3).rename([r"$\bad{$", "$b$", "c"])
    drawn = figures(result, result.bootstrap(20), None)
    del drawn["scree"]
    for listed in drawn.values():
        figure = listed.draw()
        with warnings.catch_warnings():
            warnings.simplefilter("error", UserWarning)
            figure.savefig(BytesIO(), dpi=40)  # would raise if a label were parsed
        assert {"50% $a_1$ &", r"$\nope{$"} <= set(texts(figure.findobj(Text)))
    assert ("平静" if has_cjk_font else "□□") in texts(result.plot().get_yticklabels())


def test_long_wording_is_wrapped_and_cut():
    assert lettering.fitted("one two three four five six", 10, 2) == "one two\nthree fou…"


def test_figures_that_make_no_sense_are_omitted(result, bootstrap, constrained):
    every = {"scree", "loadings", "intervals", "path", "residuals", "axes"}
    assert set(figures(result, bootstrap, None)) == every
    assert set(figures(constrained, None, None)) == every - {"scree", "intervals"}
    single = figures(ek.efa(ek.example("holzinger"), 1), None, None)
    assert set(single) == every - {"axes", "intervals"}
    assert all(figure.draw().get_figwidth() <= 9 for figure in single.values())


def test_printing_needs_no_matplotlib_and_reports_no_pyplot():
    code = """
import sys, efakit as ek
from efakit.report.figures import figures
listed = figures(ek.efa(ek.example("holzinger"), 3), None, None)
assert "matplotlib" not in sys.modules
listed["path"].png()
assert "matplotlib.pyplot" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_very_many_items_show_the_strongest_without_a_matrix():
    pattern = np.random.default_rng(0).uniform(-0.2, 0.2, (50_000, 2))
    pattern[:10, 0] = pattern[-10:, 1] = 0.8
    wide = SimpleNamespace(
        model=FactorModel(pattern, np.eye(2), np.ones(50_000)),
        items=tuple(f"v{i}" for i in range(50_000)),
        factors=("F1", "F2"),
        n_factors=2,
        noun="factor",
        is_constrained=False,
        correlation=SimpleNamespace(source=SimpleNamespace(labels={})),
    )
    parallel = ParallelAnalysis(5, "normal", np.array([900.0, 800, 40]), *np.full((3, 3), 50.0))
    listed = figures(wide, None, parallel)
    drawn = {name: figure.draw().axes[0] for name, figure in listed.items()}
    assert set(drawn) == {"scree", "loadings", "path", "axes"}
    assert "strongest" in listed["loadings"].note
    assert set(texts(drawn["loadings"].get_yticklabels())) == {*wide.items[:10], *wide.items[-10:]}
    with pytest.raises(ModelError, match="300 items"):
        Plots(wide).residuals()


def test_mistakes_are_explained(result, bootstrap):
    with pytest.raises(OptionError, match="another solution"):
        result.rotate("varimax").plot.intervals(bootstrap=bootstrap)
    with pytest.raises(OptionError, match="by name"):
        result.plot.intervals(bootstrap)
    with pytest.raises(OptionError, match="different"):
        result.plot.axes("F1", 1)
    with pytest.raises(OptionError, match="from 1 to 3"):
        result.plot.axes(0, 1)
    improper = replace(result, rotated=replace(result.rotated, phi=np.full((3, 3), 1.1)))
    with pytest.raises(ModelError, match="no angle"):
        improper.plot.axes()
    assert "axes" not in figures(improper, None, None)
    assert not pyplot.get_fignums()
