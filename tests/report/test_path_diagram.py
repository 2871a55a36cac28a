"""What the path diagram draws of structural and bifactor models."""

from io import BytesIO
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.bezier import BezierSegment
from matplotlib.patches import ArrowStyle, Ellipse, FancyArrowPatch

from efakit.model.factors import FactorModel
from efakit.report.numbers import bounded
from efakit.report.plots import path
from efakit.report.plots.canvas import WIDEST, detached


def stand_in(factors, paths, observed="", covariates="", labels=None):
    """`factors` maps each to its items, and `paths` reads "a -> b c; b <-> c"."""
    rng = np.random.default_rng(0)
    items = tuple(dict.fromkeys(" ".join([*factors.values(), observed]).split()))
    loads = np.array([[item in own.split() for own in factors.values()] for item in items])
    listed = paths and [
        (a, sign, b, rng.uniform(0.1, 0.7) * rng.choice([1, 1, 1, -1]))
        for a, sign, *targets in map(str.split, paths.split(";"))
        for b in targets
    ]
    # With a list of paths these are totals, which must not be drawn.
    phi, psi = (np.full((n, n), 0.3 * bool(paths)) for n in (len(factors), len(items)))
    loadings = loads * rng.uniform(0.4, 0.9, loads.shape)
    return SimpleNamespace(
        model=FactorModel(loadings, phi, np.ones(len(items)), psi),
        items=items,
        factors=tuple(factors),
        covariates=tuple(covariates.split()),
        structural_paths=listed,
        is_constrained=True,
        correlation=SimpleNamespace(source=SimpleNamespace(labels=labels or {})),
    )


def scales(names, each=3):
    return {name: " ".join(f"{name.lower()}{i}" for i in range(each)) for name in names}


BIFACTOR = {"g": " ".join(scales("ABC").values()), **scales("ABC")}
GROWTH = {"level": "t1 t2 t3 t4 t5", "slope": "t2 t3 t4 t5"}
CASES = {
    "second order": stand_in({**scales("ABC"), "g": ""}, "g -> A B C"),
    "third order": stand_in(
        {**scales("ABCDE"), "P": "", "Q": "", "g": ""}, "P -> A C; Q -> B D; g -> P Q E"
    ),
    "bifactor": stand_in(BIFACTOR, None),
    "bifactor with outcome": stand_in(BIFACTOR, "g -> y; C -> y; a0 <-> b1", "y"),
    "bifactor with covariate": stand_in(BIFACTOR, "age -> g A", covariates="age"),
    "democracy": stand_in(
        {"ind60": "x1 x2 x3", "dem60": "y1 y2 y3 y4", "dem65": "y5 y6 y7 y8"},
        "ind60 -> dem60 dem65; dem60 -> dem65;"
        "y1 <-> y5; y2 <-> y4 y6; y3 <-> y7; y4 <-> y8; y6 <-> y8",
    ),
    "mimic": stand_in(
        scales("AB"),
        "age -> A B; sex -> A B a2; ses -> A B; age <-> sex ses; sex <-> ses; A <-> B",
        covariates="age sex ses",
    ),
    "observed mediator": stand_in(scales("AB"), "A -> m y; B -> m y; m -> y; A <-> B", "m y"),
    "growth": stand_in(
        GROWTH, "age -> level slope; sex -> level slope; level <-> slope", covariates="age sex"
    ),
    "paths": stand_in({}, "x -> m1 m2 y; m1 -> y; m2 -> y; m1 <-> m2", "m1 m2 y", "x"),
    "mediation": stand_in({}, "x -> m y; m -> y", "m y", "x"),
    "feedback": stand_in({}, "u -> p; v -> q; p -> q; q -> p; u <-> v; p <-> q", "p q", "u v"),
    "worded": stand_in(
        scales("ABC"),
        "A -> B C; B -> C; age -> B; age <-> A; a0 <-> c0; b0 -> b1",
        covariates="age",
        labels=dict.fromkeys(["a0", "age"], r"I spend $\nope{$ on things I do not need " * 2),
    ),
    "long chain": stand_in(
        scales("ABCDEFGHIJ", 10),
        "A -> B C J; B -> C D; C -> D E; D -> E H; E -> F; F -> G; G -> H I; H -> I; I -> J",
    ),
}


def drawn(result):
    """The axes, and each node's shape by name."""
    ax = path.draw(detached, result)
    shapes = [patch for patch in ax.patches if not isinstance(patch, FancyArrowPatch)]
    names = [text.get_text().split(".")[0] for text in ax.texts if not text.get_bbox_patch()]
    return ax, dict(zip(names, shapes, strict=True))


def reach(shape, points):
    """Under 1 inside a shape, and 1 on its rim."""
    offsets = np.abs(points - shape.get_center()) * 2 / [shape.get_width(), shape.get_height()]
    return np.hypot(*offsets.T) if isinstance(shape, Ellipse) else offsets.max(axis=-1)


@pytest.mark.parametrize("name", CASES)
def test_every_path_joins_its_ends_with_its_number_and_nothing_overlaps(name):
    result = CASES[name]
    ax, nodes = drawn(result)
    assert set(nodes) == {*result.factors, *result.items, *result.covariates}
    assert {n for n, shape in nodes.items() if isinstance(shape, Ellipse)} == set(result.factors)
    lines = [patch for patch in ax.patches if isinstance(patch, FancyArrowPatch)]
    numbers = [text for text in ax.texts if text.get_bbox_patch()]
    found = []
    for line, number in zip(lines, numbers, strict=True):
        trace = BezierSegment(line._path_original.vertices)(np.linspace(0, 1, 300))
        reaches = {node: reach(shape, trace) for node, shape in nodes.items()}
        (a,), (b,) = ([n for n, r in reaches.items() if abs(r[i] - 1) < 1e-6] for i in (0, -1))
        assert min(r.min() for r in reaches.values()) > 0.95
        assert np.hypot(*(trace - number.get_position()).T).min() < 0.2
        text = number.get_text().replace("−", "-")
        assert (line.get_linestyle() == "--") == text.startswith("-")
        is_arc = isinstance(line.get_arrowstyle(), ArrowStyle.CurveFilledAB)
        found.append((a, "<->" if is_arc else "->", b, text))
    pattern = result.model.loadings
    expected = [
        (result.factors[f], "->", result.items[i], pattern[i, f]) for i, f in np.argwhere(pattern)
    ] + (result.structural_paths or [])
    assert sorted(found) == sorted((*ends, bounded(value).text) for *ends, value in expected)

    ax.figure.savefig(BytesIO())  # would raise if a label were parsed
    boxes = [artist.get_window_extent() for artist in (*nodes.values(), *numbers)]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.get_points())
    assert np.ptp(ax.get_xlim()) <= WIDEST


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("third order", "g P A a0"),
        ("bifactor", "A a0 g"),
        ("bifactor with outcome", "C y g"),
        ("bifactor with covariate", "age A a0 g"),
        ("democracy", "x1 ind60 dem60 dem65 y1"),
        ("growth", "age level t1"),
        ("mediation", "x m y"),
    ],
)
def test_columns_from_left_to_right(name, order):
    _, nodes = drawn(CASES[name])
    assert (np.diff([nodes[node].get_center()[0] for node in order.split()]) > 0).all()


def test_occasions_stay_in_order():
    _, nodes = drawn(CASES["growth"])
    assert (np.diff([nodes[f"t{i}"].get_center()[1] for i in range(1, 6)]) > 0).all()


def test_an_unrelated_level_is_no_general_factor():
    _, nodes = drawn(stand_in({**GROWTH, "curve": "t3 t4 t5"}, None))
    assert nodes["level"].get_center()[0] == nodes["slope"].get_center()[0]
