"""Choose a layer's weight range, activation and column weights, by PRESS on trial layers."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import linalg

from ..equations._blas import Matrix, matmul
from ._layer import Recipe
from ._search import automatic_ridges
from ._settings import Settings
from ._training import Training

_ROWS = 4000
_TRIAL_ROWS, _TRIAL_WIDTH = 1500, 256
_ACTIVATIONS = ("sigmoid", "relu", "gaussian")
_ROUNDS = 3
_POWER = 0.5
_GAIN = 1.0


def choose_recipe(training: Training, settings: Settings, distribution: str) -> Recipe:
    recipes = settings.recipes(training)
    if settings.scales is not None and len(recipes) == 1:
        return recipes[0]
    rows = training.at_most(_ROWS, settings.seed)

    def press(recipe: Recipe) -> float:
        layer = recipe.draw(settings.widest, settings.seed, distribution)
        return settings.search(layer, rows)[1].press

    if settings.scales is not None:
        return min(recipes, key=press)
    few = rows.at_most(_TRIAL_ROWS, settings.seed)
    trial = _Trial(few, settings, distribution)
    activations = [settings.activation] if settings.activation else _ACTIVATIONS
    tuned = [_climb(replace(recipes[0], activation=g), trial.press, 2.0) for g in activations]
    recipe = min(tuned, key=lambda pair: pair[1])[0]
    if settings.column_weights is None and 1 < few.X.shape[1] <= len(few) / 5:
        weighted = trial.weighted(recipe)
        if weighted is not recipe:
            tuned = [_climb(replace(weighted, activation=g), trial.press, 2.0) for g in activations]
            recipe = min(tuned, key=lambda pair: pair[1])[0]
    return _climb(recipe, _Trial(rows, settings, distribution, 1000).press, 2**0.5)[0]


def _climb(start: Recipe, press: Callable[[Recipe], float], step: float) -> tuple[Recipe, float]:
    """Multiply or divide the scale by `step` for as long as PRESS falls."""

    @cache
    def at(power: int) -> float:
        return press(replace(start, scale=start.scale * step**power))

    best = 0
    for direction in (1, -1):
        while abs(best) < 6 and at(best + direction) < at(best) * 0.999:
            best += direction
    return replace(start, scale=start.scale * step**best), at(best)


class _Trial:
    """Quick fits of one width to a sample of the rows."""

    def __init__(
        self, training: Training, settings: Settings, distribution: str, width: int = 0
    ) -> None:
        self.training, self.settings, self.distribution = training, settings, distribution
        self.width = min(settings.widest, width or _TRIAL_WIDTH)

    def fit(self, recipe: Recipe, training: Training | None = None) -> tuple[Matrix, Matrix]:
        """At the best ridge, each row's left-out squared error, and the output weights (B6)."""
        layer = recipe.draw(self.width, self.settings.seed, self.distribution)
        design = layer.design(training or self.training, self.settings.intercept)
        alphas = automatic_ridges(design)
        if self.settings.alphas is not None:
            alphas = np.maximum(self.settings.alphas, alphas[0])
        squares, V = linalg.eigh(design.gram, lower=False, driver="evd")
        HV, moment = design.times(V), matmul(V.T, design.moment)
        inverses = 1 / (np.maximum(squares, 0)[:, None] + alphas)
        slack = 1 - design.base_leverage[:, None] - matmul(HV**2, inverses)
        thetas = inverses[:, :, None] * moment[:, None, :]
        fits = matmul(HV, thetas.reshape(len(V), -1)).reshape(design.n, len(alphas), -1)
        errors = np.sum((design.Y[:, None] - fits) ** 2, axis=2) / np.maximum(slack, 1e-12) ** 2
        errors[slack < 1e-5] = np.inf
        best = np.argmin(errors.sum(axis=0))
        return errors[:, best], matmul(V, thetas[:, best])

    def press(self, recipe: Recipe) -> float:
        return self.fit(recipe)[0].sum()

    def reweighted(self, recipe: Recipe, training: Training) -> Recipe:
        for _ in range(_ROUNDS):
            B = self.fit(recipe, training)[1]
            layer = recipe.draw(self.width, self.settings.seed, self.distribution)
            X = training.X[:256]
            slopes = replace(layer, b=layer.b + 1e-3)(X) - replace(layer, b=layer.b - 1e-3)(X)
            W = layer.W * training.moments()[1][:, None]
            energy = sum(np.sum(matmul(slopes * b, W.T) ** 2, axis=0) for b in B.T)
            if not energy.any():
                break
            weights = (energy / energy.mean()) ** _POWER
            recipe = replace(recipe, column_weights=np.sqrt(weights / weights.mean()))
        return recipe

    def weighted(self, recipe: Recipe) -> Recipe:
        halves = np.array_split(np.random.RandomState([self.settings.seed, 4]).permutation(len(self.training)), 2)
        honest = sum(
            self.fit(self.reweighted(recipe, self.training.take(a)))[0][b].sum()
            for a, b in (halves, halves[::-1])
        )
        return self.reweighted(recipe, self.training) if honest < _GAIN * self.press(recipe) else recipe
