"""Refitting stored runs: limits, failures, kills, rivals for one file, and a Dask cluster."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest
from conftest import ROOT

from elm_paper.cli import main
from elm_paper.study import Refit, _benchmark, _experiments, _refit, benchmark_results
from elm_paper.study._benchmark import BENCHMARK
from elm_paper.study._methods import METHODS
from elm_paper.study._store import Store

QUICK = {"datasets": ["ionosphere"], "methods": ["svm"]}
RESULTS = ["dataset", "method", "repeat", "accuracy", "macro_f1", "chosen", "key"]


def saved(folder):
    path = folder / "benchmark.csv"
    return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=RESULTS)


def assert_published(rows):
    published = pd.DataFrame(BENCHMARK.published.rows()).merge(rows[RESULTS[:3]])
    pd.testing.assert_frame_equal(rows[RESULTS], published[RESULTS], check_dtype=False)


def wait_for_a_row(folder):
    deadline = time.monotonic() + 120
    while saved(folder).empty:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(code, *arguments):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)])


def test_limits_parents_progress_and_the_rest_from_the_published_store(tmp_path, capsys):
    refit = Refit(tmp_path, datasets=["ionosphere"], methods=["drm"], repeats=2)
    table = benchmark_results(refit)
    assert saved(tmp_path)[["method", "repeat"]].values.tolist() == [
        [method, repeat] for method in ("drm", "svm") for repeat in (0, 1)
    ]
    assert table.attrs["runs"] == {"stored": len(table) - 4, "refitted": 4}
    assert "[4/4] ionosphere, repeat 1: drm; about 0 min left" in capsys.readouterr().out
    before = (tmp_path / "benchmark.csv").read_bytes()
    benchmark_results(refit)
    assert ((tmp_path / "benchmark.csv").read_bytes(), capsys.readouterr().out) == (before, "")


def test_a_set_that_is_not_at_hand_is_skipped_by_name(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("elm_paper.datasets._load._download_folders", lambda: [tmp_path])
    BENCHMARK.refitted(Refit(tmp_path, 1, None, ["pcmac", "ionosphere"], ["svm"], 1))
    assert "skipping pcmac" in capsys.readouterr().out
    assert list(saved(tmp_path).dataset) == ["ionosphere"]


def test_a_failed_fit_is_recorded_reported_and_tried_again(tmp_path, monkeypatch, capsys):
    def broken(task, settings):
        raise MemoryError("too\nlarge")

    refit = Refit(tmp_path, 1, None, ["ionosphere"], ["svm", "drm", "compact"], 1)
    with monkeypatch.context() as patch:
        patch.setitem(METHODS, "svm", METHODS["svm"]._replace(fit=broken))
        BENCHMARK.refitted(refit)
    rows = saved(tmp_path).set_index("method")
    assert rows.accuracy.isna().to_dict() == {"compact": False, "drm": True, "svm": True}
    assert "from svm, which failed" in rows.error["drm"]
    assert "svm failed on ionosphere, repeat 0: MemoryError: too large" in capsys.readouterr().out
    BENCHMARK.refitted(refit)
    assert saved(tmp_path).error.isna().all()
    assert "2 runs to fit" in capsys.readouterr().out


def test_a_killed_run_resumes_and_keeps_its_rows(tmp_path):
    code = f"""import sys
from elm_paper import study
study.benchmark_results(study.Refit(sys.argv[1], **{QUICK}))"""
    process = start(code, tmp_path)
    wait_for_a_row(tmp_path)
    process.kill()
    process.wait()
    before = saved(tmp_path)
    assert 0 < len(before) < 10
    BENCHMARK.refitted(Refit(tmp_path, jobs=2, **QUICK))
    pd.testing.assert_frame_equal(saved(tmp_path)[: len(before)], before)  # its times too
    assert len(saved(tmp_path)) == 10
    assert_published(saved(tmp_path))


def test_writers_at_once_lose_no_row(tmp_path):
    code = """import pathlib, sys, time
from elm_paper.study._store import Run, Store
path, name = pathlib.Path(sys.argv[1]), sys.argv[2]
path.with_name(name).touch()
while not all(path.with_name(other).exists() for other in "ab"):
    time.sleep(0.001)
runs = [Run(d, "m", r, "", {}, 1) for r in range(40) for d in (name, "both")]
Store(path).complete(runs, lambda runs: [{"accuracy": runs[0].repeat}])"""
    processes = [start(code, tmp_path / "runs.csv", name) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    table = pd.read_csv(tmp_path / "runs.csv")
    assert table.groupby("dataset").accuracy.agg(list).to_dict() == {
        name: list(range(40)) for name in ("a", "b", "both")
    }


@pytest.mark.parametrize("kill", [False, True])
def test_a_dask_cluster_gives_the_same_rows_even_if_a_worker_dies(kill, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        victim, at_kill = cluster.workers[0].pid, []

        def kill_one():
            wait_for_a_row(tmp_path)
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
            at_kill.append(len(saved(tmp_path)))

        if kill:
            threading.Thread(target=kill_one, daemon=True).start()
        BENCHMARK.refitted(Refit(tmp_path, scheduler=cluster.scheduler_address, **QUICK))
        assert cluster.scheduler.n_tasks >= 10
        assert not kill or at_kill[0] < 10
    assert len(saved(tmp_path)) == 10
    assert_published(saved(tmp_path))


def test_a_scheduler_needs_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match="needs Dask"):
        BENCHMARK.refitted(Refit(tmp_path, scheduler="tcp://cluster.invalid:8786", **QUICK))


def test_publishing_some_rows_keeps_all_the_others(tmp_path, monkeypatch):
    (tmp_path / "results").mkdir()
    rows = BENCHMARK.published.rows()
    Store(tmp_path / "results" / "benchmark.csv").add({**row, "cpu": "old"} for row in rows)
    monkeypatch.setattr(_refit, "project_dir", lambda name: tmp_path)
    _experiments.refit_for(["10_benchmark"], tmp_path / "new", True, repeats=1, **QUICK)
    cpus = saved(tmp_path / "results").cpu
    assert (len(cpus), sum(cpus != "old")) == (len(rows), 1)


def test_the_command_refits_and_says_which_outputs_rest_on_what(tmp_path):
    arguments = "reproduce 10 --recompute --datasets ionosphere --methods svm --repeats 2 --jobs 2"
    main([*arguments.split(), "--out", str(tmp_path)])
    assert len(saved(tmp_path / "results")) == 2
    entry = json.loads((tmp_path / "manifest.json").read_bytes())["notebooks"]["10_benchmark"]
    table = entry["outputs"]["table3_accuracy"]
    assert (table["source"], table["runs"]["benchmark"]["refitted"]) == ("partly recomputed", 2)
    assert table["data"]["pcmac"].startswith("9999dfcc")
    assert "Built from 2 refitted" in (tmp_path / "figures/table3_accuracy.md").read_text("utf-8")
    csv = "figures/table3_accuracy.csv"
    assert (tmp_path / csv).read_bytes() == (ROOT / csv).read_bytes()


def test_the_full_onlinenews_replaces_its_excerpt_only_when_it_is_whole(tmp_path):
    runs, row = (
        [r for r in BENCHMARK.runs() if r.dataset == "onlinenews"],
        BENCHMARK.published.rows()[0],
    )
    rows = [
        {**row, "dataset": r.dataset, "method": r.method, "repeat": r.repeat, "key": r.key}
        for r in runs
    ]
    for some, shown in (rows[1:], "onlinenews-excerpt"), (rows, "onlinenews"):
        Store(tmp_path / "benchmark.csv").add(some)
        names = benchmark_results(Refit(tmp_path, repeats=0)).dataset.unique()
        assert (len(names), names[-1]) == (10, shown)


def test_a_stale_row_fails_the_check(monkeypatch):
    monkeypatch.setattr(_benchmark, "_SAMPLE", {"ionosphere": ["svm"]})
    assert len(_benchmark.check_benchmark(benchmark_results())) == 1
    monkeypatch.setattr("elm_paper.study._rivals.scale_gamma", lambda X: 5.0)
    with pytest.raises(AssertionError, match="svm on ionosphere is stale"):
        _benchmark.check_benchmark(benchmark_results())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("10 --methods svm", "--methods needs --recompute"),
        ("01 --recompute --repeats 1", "a notebook with stored runs"),
        ("10 --recompute --methods knn", "no stored run has the method 'knn'; choose from drelm"),
        ("10 --recompute --datasets iris", "no stored run has the dataset 'iris'"),
        ("10 --recompute --repeats 0", "--repeats must be 1 or more"),
    ],
)
def test_bad_limits_are_named_before_any_fit(arguments, message, tmp_path, capsys):
    assert main(["reproduce", *arguments.split(), "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
