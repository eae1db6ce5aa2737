"""The benchmark's searches and shortcuts against plain fits, and the store that it left."""

import json
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from elm_paper import DRELMClassifier, datasets, study
from elm_paper import equations as eq
from elm_paper.study import _benchmark, _members
from elm_paper.study._methods import METHODS
from elm_paper.study._trial import Task
from elm_paper.study._tuning import Axis, folds, tune
from elm_paper.study._wide_elm import WideProblem

GRID = {"a": Axis(1, 2, 3, 2**-6, 2**6), "b": Axis(1, 4, 2, 1, 64)}


@pytest.fixture(scope="module")
def stored():
    return study.benchmark_results().set_index(["dataset", "method", "repeat"]).sort_index()


@pytest.mark.parametrize(
    ("peak", "pick"), [((2, 4), (2, 4)), ((32, 16), (32, 16)), ((1e-9, 1e9), (2**-6, 64))]
)
def test_a_grid_is_widened_to_the_peak_or_to_its_limit(peak, pick):
    tried = []

    def score(a, b):
        tried.append((a, b))
        return -(np.log(a / peak[0]) ** 2) - np.log(b / peak[1]) ** 2

    assert tuple(tune(score, GRID).values()) == pick
    assert len(tried) == len(set(tried))
    assert set(tried) >= set(product([1, 2, 4], [1, 4]))


def test_a_flat_score_does_not_widen_for_ever():
    assert tune(lambda a, b: 0.0, GRID) == {"a": 1, "b": 1}


@pytest.mark.parametrize(("n", "sizes"), [(500, [(400, 100)] * 5), (5000, [(3000, 1000)])])
def test_folds_never_score_a_row_that_they_fit(n, sizes):
    parts = folds(np.arange(n) % 2, 0, 3000)
    assert [tuple(map(len, part)) for part in parts] == sizes
    assert not any(set(kept) & set(held) for kept, held in parts)


@pytest.mark.parametrize("width", [150, 700])
def test_the_wide_elm_equals_plain_ridge_fits(width):
    X, _, y, _ = study.split("optdigits", 0)
    given = {"widths": [width] * 2, "seeds": [1, 2], "distributions": ["normal", "uniform"]}
    problem = WideProblem(
        Task(X[:1200, 20:26], y[:1200], 0, {**given, "activation": "sigmoid"}), 1.0
    )
    H, Y, kept = problem.H, problem.Y, problem.kept
    assert problem.dual == (width == 700)
    held_out = np.mean((Y[kept:] - H[kept:] @ eq.ridge(H[:kept], Y[:kept], 0.5)) ** 2)
    assert problem.left_out_error(GRID["a"])(0.5) == pytest.approx(held_out)
    U, s, _ = np.linalg.svd(H, full_matrices=False)
    # The dual weights of a tiny ridge are huge, and lose digits on the way back.
    for ridge, tolerance in (0.5, 1e-8), (1e-8, 1e-3 if problem.dual else 1e-6):
        exact = U @ ((s**2 / (s**2 + ridge))[:, None] * (U.T @ Y))
        assert_allclose(H @ problem.solve(ridge), exact, atol=tolerance)


@pytest.mark.parametrize(
    ("method", "changes"),
    [("drelm", {}), ("average", {"diversity": 0}), ("member", {"n_estimators": 1})],
)
def test_stored_rows_are_what_the_estimator_gives(method, changes, stored):
    X_train, X_test, y_train, y_test = study.split("austra", 3)
    model = DRELMClassifier(**study.paper_preset("austra", 3) | changes).fit(X_train, y_train)
    row = stored.loc["austra", method, 3]
    assert row.accuracy == pytest.approx(model.score(X_test, y_test), abs=1e-7)
    assert row.chosen["widths"] == [member.n_hidden_ for member in model.estimators_]


def test_the_defaults_row_is_what_the_estimator_gives(stored):
    X_train, X_test, y_train, y_test = study.split("vehicle", 1)
    accuracy = DRELMClassifier(random_state=1).fit(X_train, y_train).score(X_test, y_test)
    assert stored.accuracy["vehicle", "drelm_default", 1] == pytest.approx(accuracy, abs=1e-7)


def test_the_members_study_is_the_estimator_at_other_settings(stored):
    X_train, X_test, y_train, y_test = study.split("ionosphere", 0)
    chosen = stored.chosen["ionosphere", "drelm", 0] | {"widths": [80] * 5, "ridges": [2.0] * 5}
    runs = [run for run in _members.MEMBERS.runs() if run.name[::2] == ("ionosphere", 0)]
    for run in runs:
        run.settings["chosen"] = chosen
    rows = dict(zip((run.method for run in runs), _members._work(runs), strict=True))
    fixed = study.paper_preset("ionosphere", 0) | {
        "n_hidden": 80,
        "alpha": 2,
        "scale": chosen["scale"],
    }
    for M in (1, 3, 8):
        model = DRELMClassifier(**fixed | {"n_estimators": M, "diversity": M / 8})
        assert rows[f"members_{M}"]["accuracy"] == pytest.approx(
            model.fit(X_train, y_train).score(X_test, y_test)
        )
        scores = [member.decision_function(X_test) for member in model.estimators_]
        assert rows[f"members_{M}"]["ambiguity"] == pytest.approx(
            np.var(scores, axis=0).mean(), 1e-3
        )


def test_no_choice_depends_on_the_test_rows(stored, monkeypatch):
    data = study.split("ionosphere", 0)
    other = data._replace(X_test=-3 * data.X_test, y_test=data.y_test[::-1])
    monkeypatch.setattr(_benchmark, "split", lambda dataset, seed: other)
    refit = study.Refit(datasets=["ionosphere"], repeats=1, verbose=False)
    rows = _benchmark.BENCHMARK.refitted(refit).rows()
    assert {row["method"] for row in rows} == set(METHODS)
    for row in (row for row in rows if row["method"] not in _benchmark._STATISTICAL):
        old = stored.loc["ionosphere", row["method"], 0]
        assert _benchmark._rounded(row["chosen"]) == _benchmark._rounded(json.dumps(old.chosen))
        assert row["accuracy"] < old.accuracy


def test_the_store_is_whole(stored):
    sets = set(datasets.SHAPES) - {"onlinenews"}
    assert set(stored.index) >= set(product(sets, METHODS, range(10)))
    assert stored.drop(columns="error").notna().all(axis=None)
    assert stored.error.isna().all()


def test_the_routes_that_only_large_sets_take_are_not_stale(monkeypatch):
    monkeypatch.setattr(_benchmark, "_SAMPLE", {"optdigits": ["relm", "drm", "adaboost"]})
    assert len(study.check_benchmark(study.benchmark_results())) == 5  # with DRELM and the SVM


def test_relm_is_as_wide_as_drelms_members_together(stored):
    chosen = stored.chosen.unstack("method")
    for method in ("relm", "relm_zero"):
        assert [c["width"] for c in chosen[method]] == [sum(c["widths"]) for c in chosen["drelm"]]
