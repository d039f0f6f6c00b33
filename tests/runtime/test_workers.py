import threading
import time
from concurrent.futures import CancelledError
from types import SimpleNamespace

import pytest
import threadpoolctl

from jaxdag._runtime import bar, blas, progress, workers


def test_tasks_overlap_and_keep_their_order(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    both = threading.Barrier(2, timeout=20)
    tasks = [lambda name=name: (both.wait(), name)[1] for name in "ab"]
    assert workers.run_all(tasks) == ["a", "b"]


def test_a_failure_stops_the_other_tasks(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    started, stopped = threading.Event(), []

    def fail():
        started.wait(20)
        raise KeyError

    def endless():
        started.set()
        try:
            for _ in range(2000):
                progress.advance(1)
                time.sleep(0.01)
        except CancelledError:
            stopped.append(True)

    with pytest.raises(KeyError):
        workers.run_all([fail, endless])
    assert stopped


@pytest.mark.parametrize("show", [True, None])
def test_the_bar_shows_the_time_left_but_not_in_a_pipe(show, monkeypatch, capsys):
    monkeypatch.setattr(bar, "_QUIET_SECONDS", 0.01)
    with progress.watched("annealing", show):
        progress.expect(4)
        time.sleep(0.15)
        progress.advance(1)
    captured = capsys.readouterr()
    assert not captured.out
    assert ("25%" in captured.err and "left" in captured.err) if show else not captured.err


def test_the_time_left_leaves_a_slow_start_out():
    time_left = bar.TimeLeft(0)
    time_left.record(1, 1)  # a second of compiling, and one tiny step
    assert time_left.seconds(1, 40e6) is None
    for second in range(2, 41):
        time_left.record(second, (second - 1) * 1e6)
        if second > 2:
            assert time_left.seconds(second, 40e6) == pytest.approx(41 - second, rel=0.01)


def test_a_forecast_of_the_work_gives_the_time_left_before_any_item(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(bar, "time", SimpleNamespace(monotonic=lambda: now[0]))
    with progress.watched("sampling", True):
        progress.expect_items(4, work=600)
        now[0] = 60
        progress.advance(100)
        assert progress._stage.get().bar._drawn.bar_format.endswith("05:00 left")
        now[0] = 120
        progress.advance(100)
        progress.tick(1)
        assert progress._stage.get().bar._drawn.bar_format.endswith("06:00 left")


def test_overlapping_jobs_give_blas_its_threads_back(monkeypatch):
    def threads():
        pools = threadpoolctl.threadpool_info()
        return max(pool["num_threads"] for pool in pools if pool["user_api"] == "blas")

    monkeypatch.setattr(workers, "cores", lambda: 2)
    blas._thread_pools.cache_clear()  # other tests may have loaded another BLAS since
    with threadpoolctl.threadpool_limits(2, "blas"):
        first, second = (workers.in_order(abs, range(3)) for _ in range(2))
        next(first), next(second), list(first)
        assert threads() == 1
        list(second)
        assert threads() == 2
