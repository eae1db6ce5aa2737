"""What every estimator shares: checking input, coding targets, and turning scores into answers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d, gen_batches
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..equations import one_against_rest
from ..equations._blas import Matrix
from ..equations._design import BLOCK_ROWS
from ._training import Training

CALIBRATION_ROWS = 1000
_FORMAT = 1  # of a pickled estimator


class Model(BaseEstimator):
    """A subclass gives `_fit` and `_scores`; Classifier or Regressor gives `_targets`."""

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store `__init__`'s arguments. scikit-learn needs each class to spell out its own."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X (n, d), dense or sparse. A fit that fails leaves the estimator as it was."""
        return self._fit_or_restore(X, y, sample_weight)

    def _fit_or_restore(self, X: Any, y: Any, sample_weight: Any, **extra: Any) -> Self:
        before = dict(vars(self))
        try:
            for name in before:
                if name.endswith("_") and not name.startswith("_"):
                    delattr(self, name)
            self._fit(self._training(X, y, sample_weight), **extra)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def _training(self, X: Any, y: Any, sample_weight: Any) -> Training:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        X = self._checked(X, reset=True)
        y = y if sparse.issparse(y) else _as_given(y)
        check_consistent_length(X, y)
        Y, weights = self._targets(y, _checked_weights(sample_weight, X.shape[0]))
        training = Training(X, Y, None if (weights == 1).all() else weights)
        if not weights.all():
            training = training.take(np.flatnonzero(weights))
        if len(training) < 2:
            raise ValueError("a fit needs at least two rows of positive weight; got 1 sample")
        return training

    def _checked(self, X: Any, reset: bool = False) -> Matrix:
        if not reset:
            check_is_fitted(self)
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        return sparse.csr_matrix(X) if sparse.issparse(X) else X

    def _scores_of(self, X: Any) -> Matrix:
        X = self._checked(X)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = np.vstack([self._scores(X[r]) for r in gen_batches(X.shape[0], BLOCK_ROWS)])
        if not np.isfinite(scores).all():
            raise ValueError("X holds values so large that the model's output overflows")
        return scores

    def _calibrate(self, training: Training, residuals: Matrix) -> None:
        """Learn from the left-out `residuals` of these rows. Only classifiers have use for them."""

    def _share_targets_with(self, member: "Model") -> None:
        """Let a member that was fitted on this model's behalf take the same input and labels."""
        shared = ("n_features_in_", "feature_names_in_", "classes_", "temperature_", "_flat")
        for name in vars(self).keys() & shared:
            setattr(member, name, getattr(self, name))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format": _FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state.pop("_format") > _FORMAT:
            raise ValueError("this model was saved by a later elm-paper; upgrade to load it")
        super().__setstate__(state)


class Regressor(RegressorMixin, Model):
    def _targets(self, y: Matrix, weights: Matrix) -> tuple[Matrix, Matrix]:
        if y.dtype.kind in "mM":
            raise ValueError("a regressor needs numbers in y, not dates or durations")
        try:
            y = y.astype(float) if y.dtype.kind in "OUS" else y
        except (TypeError, ValueError) as error:
            raise ValueError(f"a regressor needs numbers in y: {error}") from None
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        if (size := abs(y).max()) > 1e100:
            raise ValueError("y holds values above 1e100, whose squares overflow; rescale it")
        if 0 < size < 1e-100:
            raise ValueError("y's values are all below 1e-100, so their squares vanish; rescale it")
        self._flat = y.ndim == 1
        return y.reshape(len(y), -1), weights

    def predict(self, X: Any) -> Matrix:
        """Predictions, (n,) or (n, c) as y was."""
        scores = self._scores_of(X)
        return scores[:, 0] if self._flat else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, Model):
    """Classes are coded ±1, a column each. Two classes need only the second one's column."""

    def _targets(self, y: Matrix, weights: Matrix) -> tuple[Matrix, Matrix]:
        y = column_or_1d(y, warn=True)
        if pd.isna(y).any():
            raise ValueError("y contains NaN or another missing label")
        if pd.api.types.infer_dtype(y) in ("floating", "mixed-integer-float", "complex"):
            check_classification_targets(check_array(y, ensure_2d=False, input_name="y"))
        try:
            self.classes_, codes = np.unique(y, return_inverse=True)
        except TypeError as error:
            raise ValueError(
                f"the labels in y are of types that cannot be sorted: {error}"
            ) from None
        weights = weights * self._class_weights(y, np.bincount(codes, weights))[codes]
        if len(present := np.unique(codes[weights > 0])) < 2:
            raise ValueError(
                "a classifier needs two classes of positive weight, but y has only one class: "
                f"{self.classes_[present].tolist()}"
            )
        return class_targets(codes, len(self.classes_)), weights

    def _class_weights(self, y: Matrix, totals: Matrix) -> Matrix:
        if self.class_weight is None:
            return np.ones(len(totals))
        if isinstance(self.class_weight, dict):
            weights = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            if np.isfinite(weights).all() and weights.min() >= 0:
                return weights
        elif isinstance(self.class_weight, str) and self.class_weight == "balanced":
            return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        raise ValueError(
            "class_weight must be None, 'balanced', or a dict of weights that are 0 or more; "
            f"got {self.class_weight!r}"
        )

    def _calibrate(self, training: Training, residuals: Matrix) -> None:
        """Fit the softmax's temperature. One positive number cannot change the winning class."""
        scored = np.isfinite(residuals).all(axis=1)
        scores = by_class((training.Y - residuals)[scored])
        truth, weights = by_class(training.Y[scored]) > 0, training.row_weights[scored]
        self.temperature_ = 1.0
        if not scores.any():
            return
        # As in Platt's method, one imagined error keeps a faultless model short of certainty.
        doubt = 1 / (len(scores) + 2)
        target = np.where(truth, 1 - doubt, doubt / (truth.shape[1] - 1))

        def slope(log_temperature: float) -> float:
            probabilities = special.softmax(scores / np.exp(log_temperature), axis=1)
            return np.einsum("i,ij,ij->", weights, target - probabilities, scores)

        low, high = np.log([1e-4, 1e2])
        if slope(low) < 0 < slope(high):
            self.temperature_ = float(np.exp(optimize.brentq(slope, low, high)))
        else:
            self.temperature_ = float(np.exp(low if slope(high) > 0 else high))

    def decision_function(self, X: Any) -> Matrix:
        """Scores, (n, c). With two classes, (n,): positive for the second."""
        scores = self._scores_of(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: Any) -> Matrix:
        """softmax(scores / `temperature_`), with the temperature fitted to left-out scores."""
        return special.softmax(by_class(self._scores_of(X)) / self.temperature_, axis=1)

    def predict(self, X: Any) -> Matrix:
        """The most probable class; of equals, the first in `classes_`."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


class UnweightedClassifier(Classifier):
    """Paper B's baselines, which take neither row weights nor class weights."""

    class_weight = None

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Fit to X (n, d), dense or sparse. A fit that fails leaves the estimator as it was."""
        return self._fit_or_restore(X, y, None)


def class_targets(codes: Matrix, count: int) -> Matrix:
    """±1 targets for classes numbered from 0. Two classes share one column."""
    return one_against_rest(codes, np.arange(1 if count == 2 else 0, count))


def by_class(scores: Matrix) -> Matrix:
    """A column for each class, also where two classes share one."""
    return np.concatenate([-scores, scores], axis=-1) if scores.shape[-1] == 1 else scores


def _as_given(y: Any) -> Matrix:
    """NumPy would turn a NaN or a number in a list of words into a word."""
    array = np.asarray(y)
    if array.dtype.kind == "U" and not isinstance(y, np.ndarray):
        objects = np.asarray(y, dtype=object)
        return array if pd.api.types.infer_dtype(objects.ravel(), False) == "string" else objects
    return array


def _checked_weights(sample_weight: Any, n: int) -> Matrix:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=float)
    if weights.shape not in ((), (n,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n} rows")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise ValueError("sample_weight must be finite and not negative")
    if not weights.any():
        raise ValueError("every sample_weight is zero; at least one weight must be positive")
    return np.full(n, weights)
