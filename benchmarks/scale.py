"""Time and peak memory as the rows grow: of an ELM's search, or of an ensemble. Linux only.

Usage: python benchmarks/scale.py [mixed | compact]
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.datasets import make_classification, make_friedman1
from threadpoolctl import threadpool_limits

from elm_paper import CompactEnsembleClassifier, ELMClassifier, MixedEnsembleClassifier, study


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def measure_mixed(n: int | None) -> str:
    """On n rows of Friedman's first problem, or else on letter."""
    if n is None:
        X, X_test, y, y_test = study.split("letter", 0)
    else:
        rows, values = make_friedman1(n + 5000, 20, noise=1.0, random_state=0)
        (X, X_test), (y, y_test) = np.split(rows, [n]), np.split(values > np.median(values), [n])
    start = time.perf_counter()
    model = MixedEnsembleClassifier(random_state=0).fit(X, y)
    cost = f"{time.perf_counter() - start:.0f} s | {peak_bytes() / 1e9:.2f} GB"
    data, accuracy = "letter" if n is None else "Friedman", model.score(X_test, y_test)
    return f"| {data} | {len(y):,} | {len(model.estimators_)} | {cost} | {accuracy:.1%} |"


def measure_compact(n: int | None) -> str:
    """On n generated rows with ten classes, or else on letter."""
    if n is None:
        X, _, y, _ = study.split("letter", 0)
    else:
        X, y = make_classification(n, 20, n_informative=10, n_classes=10, random_state=0)
    start = time.process_time()
    with threadpool_limits(1):
        CompactEnsembleClassifier(random_state=0).fit(X, y)
    cost = f"{time.process_time() - start:.0f} s | {peak_bytes() / 1e9:.2f} GB"
    return f"| {'letter' if n is None else 'generated'} | {len(y):,} | {cost} |"


def measure(n: int) -> str:
    X, y = make_friedman1(n, 20, noise=1.0, random_state=0)
    model = ELMClassifier(range(100, 1001, 100), random_state=0)
    start = time.perf_counter()
    model.fit(X, y > np.median(y))
    seconds = time.perf_counter() - start
    peak = peak_bytes()
    passes = model.search_results_.query("exact").alpha.nunique()
    return f"| {n:,} | {seconds:.1f} s | {passes} | {peak / 1e9:.2f} GB | {peak / (8000 * n):.2f} |"


if __name__ == "__main__":
    if sys.argv[1:] == ["mixed"]:
        work, sizes = measure_mixed, [None, 50_000, 200_000]
        print("| data | rows | members | fit | peak memory | accuracy |\n|---|--:|--:|--:|--:|--:|")
    elif sys.argv[1:] == ["compact"]:
        work, sizes = measure_compact, [None, 100_000]
        print("| data | rows | CPU time | peak memory |\n|---|--:|--:|--:|")
    else:
        work, sizes = measure, [250_000, 500_000, 1_000_000]
        print("| rows | fit | full passes | process's peak memory | peak / size of H |")
        print("|--:|--:|--:|--:|--:|")
    # A fresh process for each size, so that each peak is its own.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for row in pool.map(work, sizes):
            print(row, flush=True)
