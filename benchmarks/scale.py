"""Time and peak memory of a search over 1,000 nodes, as the rows grow. Linux only.

Usage: python benchmarks/scale.py
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from sklearn.datasets import make_friedman1

from elm_paper import ELMClassifier


def measure(n: int) -> str:
    X, y = make_friedman1(n, 20, noise=1.0, random_state=0)
    model = ELMClassifier(range(100, 1001, 100), random_state=0)
    start = time.perf_counter()
    model.fit(X, y > np.median(y))
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    passes = model.search_results_.query("exact").alpha.nunique()
    return f"| {n:,} | {seconds:.1f} s | {passes} | {peak / 1e9:.2f} GB | {peak / (8000 * n):.2f} |"


if __name__ == "__main__":
    print("| rows | fit | full passes | process's peak memory | peak / size of H |")
    print("|--:|--:|--:|--:|--:|")
    # A fresh process for each size, so that each peak is its own.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for row in pool.map(measure, [250_000, 500_000, 1_000_000]):
            print(row, flush=True)
