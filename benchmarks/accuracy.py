"""The defaults on raw columns against a tuned RBF SVM, on sets that they were not developed on.

Usage: python benchmarks/accuracy.py
"""

import numpy as np
from sklearn import datasets as bundled_with_sklearn
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from elm_paper import DRELMClassifier, DRELMRegressor, datasets

MOST_ROWS = 1500  # for training, so that the SVM's search stays affordable
SPLITS = 5


def tuned_svm(classify: bool, n_columns: int):
    grid = {"C": 2.0 ** np.arange(-1, 10, 2), "gamma": 2.0 ** np.arange(-4, 3, 2) / n_columns}
    if classify:
        return make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid))
    pipeline = make_pipeline(StandardScaler(), GridSearchCV(SVR(), grid))
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def problems():
    for name in datasets.BUNDLED:
        data = datasets.load(name)
        yield name, DRELMClassifier, data.X, data.y
    yield (
        "breast cancer",
        DRELMClassifier,
        *bundled_with_sklearn.load_breast_cancer(return_X_y=True),
    )
    # No regression set is bundled, so these predict a set's first column from the others.
    for name in ("vehicle", "magic", "pendigits"):
        X = datasets.load(name).X
        yield f"{name}, first column (R²)", DRELMRegressor, X[:, 1:], X[:, 0]


if __name__ == "__main__":
    print("| set | DRELM | SVM | difference |\n|---|--:|--:|--:|")
    for name, kind, X, y in problems():
        classify, scores = is_classifier(kind()), []
        size = min(MOST_ROWS if classify else MOST_ROWS // 3, 2 * len(y) // 3)
        for seed in range(SPLITS):
            X_train, X_test, y_train, y_test = train_test_split(
                X, y, train_size=size, stratify=y if classify else None, random_state=seed
            )
            models = kind(random_state=seed), tuned_svm(classify, X.shape[1])
            scores.append([m.fit(X_train, y_train).score(X_test, y_test) for m in models])
        ours, theirs = 100 * np.mean(scores, axis=0)
        print(f"| {name} | {ours:.1f} | {theirs:.1f} | {ours - theirs:+.1f} |", flush=True)
