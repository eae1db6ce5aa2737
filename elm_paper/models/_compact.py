"""Paper A's ensemble: a few compact ELMs, selected from a pool."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.utils import check_consistent_length, column_or_1d

from ..equations import ACTIVATIONS
from ..equations._blas import Matrix, threads_for
from ..equations._hidden import check_choice
from ._base import Classifier, Model, Regressor, _checked_weights, by_class, class_targets
from ._elm import ELMClassifier, ELMRegressor
from ._layer import Recipe
from ._options import (
    COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
    Seed,
    candidates,
    check_flags,
    check_number,
    seed_from,
)
from ._pool import Pool, draw_members
from ._steps import MEASURES, RULES, select
from ._training import Training, stratified_rows
from ._validation import VOTING, Validation, checked_scorer, class_codes, combine, winners

_ALPHAS = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
_SCALES = (0.5, 1.0, 2.0, 4.0)
# On tall data the pool is scored on a sample: this many scores in all, or this many rows.
_MOST_SCORES, _FEWEST_ROWS = 2e7, 2000
_SIZES = ("min_members", "max_members")
_STEP_OPTIONS = ("tolerance", "threshold", "shortlist_size", "measure", "rule")


class _CompactEnsemble(Model):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the pool to X and select from it; on `X_val` and `y_val`, if they are given."""
        return self._fit_or_restore(X, y, sample_weight, given=(X_val, y_val, sample_weight_val))

    def _fit(self, training: Training, given: tuple[Any, Any, Any]) -> None:
        self._check_options()
        training, seed = training.merged(), seed_from(self.random_state)
        pool = self._pool(training, seed)
        if any(part is not None for part in given):
            rows = self._given_rows(training, *given)
            scores = pool.scores(training, rows.X)
        else:
            rows, scores = self._own_rows(pool, training, seed)
        validation = self._validation(rows, scores)
        options = {name: getattr(self, name) for name in (*_STEP_OPTIONS, *_SIZES)}
        with threads_for(0):
            found = select(validation, per_class=getattr(self, "per_class", False), **options)
        self.selection_, self.path_ = pool.members.join(found.table), found.path
        self.validation_score_ = validation.score(found.members)
        self._voting = validation.voting
        self._calibrate(rows, rows.Y - validation._combined(found.members))
        self.estimators_ = [self._member(pool, m, training) for m in found.members]
        for member, m in zip(self.estimators_, found.members, strict=True):
            member._calibrate(rows, rows.Y - scores[m])

    def _check_options(self) -> None:
        for name in ("pool_size", "max_hidden", *_SIZES):
            check_number(name, getattr(self, name), COUNT)
        check_number("validation_fraction", self.validation_fraction, SHARE)
        if self.validation_fraction in (0, 1):
            raise ValueError("validation_fraction must be above 0 and below 1")
        check_choice("validation", self.validation, ("loo", "holdout"))
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("rule", self.rule, RULES)
        classifies = isinstance(self, Classifier)
        check_choice("measure", self.measure, MEASURES if classifies else MEASURES[:1])
        checked_scorer(self.scoring)
        if classifies:
            check_choice("voting", self.voting, VOTING)
            check_flags(self, "per_class")

    def _pool(self, training: Training, seed: int) -> Pool:
        alphas = candidates("alpha", self.alpha, NOT_NEGATIVE)
        scales = candidates("scale", self.scale, POSITIVE)
        # Weights that sum to 1, as AdaBoost's do, would make each ridge n times too strong.
        lightness = min(1.0, training.row_weights.mean())
        members = draw_members(
            self.pool_size,
            (max(1, self.max_hidden // 4), self.max_hidden),
            np.array(_ALPHAS) * lightness if alphas is None else alphas,
            np.array(_SCALES) if scales is None else scales,
            seed,
        )
        recipe = replace(Recipe.of(training, standardize=True), activation=self.activation)
        return Pool(members, recipe, self.n_jobs)

    def _own_rows(self, pool: Pool, training: Training, seed: int) -> tuple[Training, Matrix]:
        """Validation rows out of the training rows, and the pool's scores on them."""
        n, c = training.Y.shape
        strata = winners(training.Y) if isinstance(self, Classifier) else np.zeros(n)
        share = min(1, max(_FEWEST_ROWS, _MOST_SCORES / (self.pool_size * c)) / n)
        if self.validation == "loo":
            rows = stratified_rows(strata, share, seed)
            scores = pool.left_out_scores(training, rows)
        else:
            rows = stratified_rows(strata, min(share, self.validation_fraction), seed, spare=1)
            if not rows.size:
                raise ValueError("no class has two distinct rows, so none can be held out")
            scores = pool.scores(training.take(np.delete(np.arange(n), rows)), training.X[rows])
        scored = np.isfinite(scores).all(axis=(0, 2))  # a row of leverage 1 has no score
        if not scored.any():
            raise ValueError(f"none of these {n} distinct rows can be predicted from the others")
        return training.take(rows[scored]), scores if scored.all() else scores[:, scored]

    def _given_rows(self, training: Training, X: Any, y: Any, sample_weight: Any) -> Training:
        if X is None or y is None:
            raise ValueError("validation rows need both X_val and y_val")
        X = self._checked(X)
        check_consistent_length(X, y)
        weights, c = _checked_weights(sample_weight, X.shape[0]), training.Y.shape[1]
        if isinstance(self, Classifier):
            y = column_or_1d(y)
            codes, count = class_codes(y, self.classes_, "y_val"), len(self.classes_)
            weights = weights * self._class_weights(y, np.bincount(codes, weights, count))[codes]
            return Training(X, class_targets(codes, count), weights)
        Y = np.asarray(y, dtype=float).reshape(X.shape[0], -1)
        if Y.shape[1] != c or not np.isfinite(Y).all():
            raise ValueError(f"y_val must hold finite numbers in {c} column(s), as y does")
        return Training(X, Y, weights)

    def _validation(self, rows: Training, scores: Matrix) -> Validation:
        shared = {"scoring": self.scoring, "sample_weight": rows.weights}
        if not isinstance(self, Classifier):
            return Validation(rows.Y[:, 0] if self._flat else rows.Y, scores, **shared)
        y, calibrated = self.classes_[winners(rows.Y)], partial(_calibrated, rows)
        return Validation(
            y, scores, self.classes_, voting=self.voting, probabilities=calibrated, **shared
        )

    def _member(self, pool: Pool, m: int, training: Training) -> Any:
        """Member m as an ELM, fitted to all the training rows. Refitting it gives the same."""
        settings = {name: column.iloc[m].item() for name, column in pool.members.items()}
        settings |= {
            "activation": self.activation,
            "distribution": "normal",
            "column_weights": None,
        }
        member = (
            ELMClassifier(class_weight=self.class_weight, **settings)
            if isinstance(self, Classifier)
            else ELMRegressor(**settings)
        )
        self._share_targets_with(member)
        member._hold(*pool.fit(m, training))
        return member

    def _scores(self, X: Matrix) -> Matrix:
        return combine([member._scores(X) for member in self.estimators_], self._voting)


def _calibrated(rows: Training, scores: Matrix) -> Matrix:
    """The probabilities that a classifier with these scores on these rows would give."""
    model = Classifier()
    model._calibrate(rows, rows.Y - scores)
    return special.softmax(by_class(scores) / model.temperature_, axis=1)


class CompactEnsembleClassifier(Classifier, _CompactEnsemble):
    """A few small ELMs, selected from a pool for quality and for complementary errors (paper A).

    Parameters
    ----------
    pool_size, max_hidden : int
        How many members to draw. Their widths run from a quarter of `max_hidden` up to it.
    scoring : a scikit-learn scorer, or its name
    tolerance, threshold : float or None
        Keep members within this share of the best score's size; or, at this score or above.
    measure : "double_fault", "disagreement" or "correlation"
    per_class : bool
        Average the measure over the true classes, so that a rare class counts as much as any.
    voting : "soft" (the mean score) or "hard" (votes; a tie goes to the higher mean score)
    shortlist_size : int, or None for no shortlist
    min_members, max_members : int
        The lower limit gives way to the upper one, and to a shortlist that is shorter.
    rule : "smooth", "best" or "one_se"
        How members and size are chosen; see `selection.grow` and `selection.choose_size`.
    validation : "loo" or "holdout"
        Exact leave-one-out scores, or a stratified `validation_fraction` of the rows; either way
        the chosen members are fitted to every row. Rows passed to `fit` take the place of both.
    alpha, scale : a number, or a sequence from which each member draws one
        "auto" ridges are 1e-4 to 10, times the mean row weight where that is below 1.
    activation, class_weight, random_state : as for `ELMClassifier`
    n_jobs : the number of processes that fit the pool

    Attributes
    ----------
    estimators_ : the chosen members, as fitted ELMs, in the order of joining
    selection_ : a row for each pool member: settings, score, the step that dropped it, and why
    path_ : the ensemble's validation score at each size
    validation_score_ : the chosen ensemble's. It was selected for, so it flatters the model.
    classes_, temperature_ : as for `ELMClassifier`
    """

    def __init__(
        self,
        pool_size: int = 100,
        *,
        max_hidden: int = 128,
        scoring: str | Callable = "f1_macro",
        tolerance: float | None = 0.05,
        threshold: float | None = None,
        measure: str = "double_fault",
        per_class: bool = False,
        voting: str = "soft",
        shortlist_size: int | None = 25,
        min_members: int = 5,
        max_members: int = 10,
        rule: str = "smooth",
        validation: str = "loo",
        validation_fraction: float = 0.25,
        alpha: float | Sequence[float] | str = "auto",
        scale: float | Sequence[float] = _SCALES,
        activation: str = "sigmoid",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self._keep_parameters(locals())


class CompactEnsembleRegressor(Regressor, _CompactEnsemble):
    """`CompactEnsembleClassifier` for numbers: the shortlist goes by residual correlation.

    It has the same parameters and attributes, less those that concern classes.
    """

    def __init__(
        self,
        pool_size: int = 100,
        *,
        max_hidden: int = 128,
        scoring: str | Callable = "r2",
        tolerance: float | None = 0.05,
        threshold: float | None = None,
        measure: str = "correlation",
        shortlist_size: int | None = 25,
        min_members: int = 5,
        max_members: int = 10,
        rule: str = "smooth",
        validation: str = "loo",
        validation_fraction: float = 0.25,
        alpha: float | Sequence[float] | str = "auto",
        scale: float | Sequence[float] = _SCALES,
        activation: str = "sigmoid",
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self._keep_parameters(locals())
