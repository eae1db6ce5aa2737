"""The benchmark's ELM methods. Each yields a `Fitted` for the methods that share its work."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier

from ..equations._blas import Matrix, matmul
from ..equations._design import Design
from ..equations._ridge import solve_ridge
from ..equations._solvers import Ensemble
from ..models import CompactEnsembleClassifier, DRELMClassifier, ELMClassifier
from ..models._layer import Layer, Recipe
from ._trial import Fitted, Stopwatch, Task
from ._tuning import Axis, accuracy_on, folds, tune

Settings = Mapping[str, Mapping[str, Any]]  # by method
Fits = Iterator[tuple[str, Fitted]]


def drelm(task: Task, settings: Settings) -> Fits:
    """`DRELMClassifier`'s own search; then its fit from nothing, so that the two are timed apart.

    On the way, that fit passes through one member alone and through the plain average.
    """
    name = "drelm_default" if "drelm_default" in settings else "drelm"
    model, watch = DRELMClassifier(**next(iter(settings.values()))["drelm"]), Stopwatch()
    found = model._search(model._training(task.X, task.y, None))
    training, recipe, search = found.training, found.recipe, watch.lap()
    chosen = {
        "scale": model.scale_,
        "activation": model.activation_,
        "widths": found.ensemble.widths,
        "ridges": found.ensemble.alphas.tolist(),
        "seeds": [seed for seed, _ in found.draws],
        "distributions": [distribution for _, distribution in found.draws],
    }
    del found

    watch.lap()
    layers, designs, alone, seconds = [], [], [], []
    for layer, ridge in zip(layers_of(chosen, recipe), chosen["ridges"], strict=True):
        layers.append(layer)
        designs.append(layer.design(training, model.fit_intercept))
        alone.append(solve_ridge(designs[-1], ridge))
        seconds.append(watch.lap())
    ensemble = Ensemble(designs, np.array(chosen["ridges"]))
    ensemble.alone = alone
    joint, _ = ensemble.solve(model.diversity_, model.solver, model.tol, model.max_iter)
    whole = sum(seconds) + watch.lap()

    def averaging(Bs: list[Matrix]) -> Callable[[Any], Matrix]:
        return partial(_averaged, task, list(zip(layers, designs, Bs, strict=False)))

    yield name, Fitted(averaging(joint), {**chosen, "kappa": model.diversity_}, search, whole)
    if name == "drelm":
        first = {key: v[:1] if isinstance(v, list) else v for key, v in chosen.items()}
        yield "member", Fitted(averaging(alone[:1]), first, 0.0, seconds[0])
        yield "average", Fitted(averaging(alone), chosen, 0.0, sum(seconds))


def layers_of(chosen: Mapping[str, Any], recipe: Recipe) -> Iterator[Layer]:
    """The members' hidden layers, drawn again from a row's chosen settings."""
    recipe = replace(recipe, scale=chosen["scale"], activation=chosen["activation"])
    for draw in zip(chosen["widths"], chosen["seeds"], chosen["distributions"], strict=True):
        yield recipe.draw(*draw)


def _averaged(task: Task, members: list[tuple[Layer, Design, Matrix]], X: Any) -> Matrix:
    scores = [matmul(layer(X), B) + design.intercept_of(B) for layer, design, B in members]
    return task.labels(np.mean(scores, axis=0))


def compact(task: Task, settings: Settings) -> Fits:
    watch = Stopwatch()
    model = CompactEnsembleClassifier(**settings["compact"]["compact"]).fit(task.X, task.y)
    search = watch.lap()
    for member in model.estimators_:
        clone(member).fit(task.X, task.y)
    chosen = {"widths": [member.n_hidden_ for member in model.estimators_]}
    yield "compact", Fitted(model.predict, chosen, search, watch.lap())


def bagging(task: Task, settings: Settings) -> Fits:
    """ELMs with the median width and ridge of DRELM's members, each on a bootstrap sample."""
    options, watch = settings["bagging"], Stopwatch()
    member = _typical_member(task, options["member"])
    model = BaggingClassifier(member, options["members"], random_state=task.seed)
    model.fit(task.X, task.y)
    chosen = {"width": member.n_hidden, "ridge": member.alpha}
    yield "bagging", Fitted(model.predict, chosen, 0.0, watch.lap())


def adaboost(task: Task, settings: Settings) -> Fits:
    """SAMME on the same kind of ELM. The learning rate is searched on few rows and few nodes."""
    options, watch = settings["adaboost"], Stopwatch()
    member = _typical_member(task, options["member"])

    def boosted(rate: float, width: int, rows: int) -> AdaBoostClassifier:
        # AdaBoost's row weights sum to 1, and so must be met by a ridge that much smaller.
        ridge = member.alpha * width / member.n_hidden / rows
        own = clone(member).set_params(n_hidden=width, alpha=ridge)
        rounds = options["members"]
        return AdaBoostClassifier(
            own, n_estimators=rounds, learning_rate=rate, random_state=task.seed
        )

    parts = folds(task.y, task.seed, options["search_rows"])
    narrow = min(member.n_hidden, options["search_width"])

    def score(rate: float) -> float:
        return accuracy_on(parts, boosted(rate, narrow, len(parts[0][0])), task.X, task.y)

    chosen = tune(score, {"rate": Axis(*options["rate"])})
    search = watch.lap()
    model = boosted(chosen["rate"], member.n_hidden, len(task.y)).fit(task.X, task.y)
    chosen |= {"width": member.n_hidden, "ridge": member.alpha, "rounds": len(model.estimators_)}
    yield "adaboost", Fitted(model.predict, chosen, search, watch.lap())


def _typical_member(task: Task, options: Mapping[str, Any]) -> ELMClassifier:
    width, ridge = (np.median(task.given[name]) for name in ("widths", "ridges"))
    return ELMClassifier(int(width), alpha=float(ridge), scale=task.given["scale"], **options)
