import threading
import time
from concurrent.futures import CancelledError

import pytest

from jaxdag._runtime import progress, workers
from jaxdag._runtime.progress import Meter


def test_tasks_overlap_and_keep_their_order(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    both = threading.Barrier(2, timeout=20)
    tasks = [lambda name=name: (both.wait(), name)[1] for name in "ab"]
    assert workers.run_all(tasks, Meter("", False)) == ["a", "b"]


def test_a_failure_stops_the_other_tasks(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    meter, started, stopped = Meter("", False), threading.Event(), []

    def fail():
        started.wait(20)
        raise KeyError

    def endless():
        started.set()
        try:
            for _ in range(2000):
                meter.advance(1)
                time.sleep(0.01)
        except CancelledError:
            stopped.append(True)

    with pytest.raises(KeyError):
        workers.run_all([fail, endless], meter)
    assert stopped


@pytest.mark.parametrize("show", [True, None])
def test_the_bar_shows_the_time_left_but_not_in_a_pipe(show, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)
    with Meter("annealing", show) as meter:
        meter.expect(4)
        time.sleep(0.15)
        meter.advance(1)
    captured = capsys.readouterr()
    assert not captured.out
    assert ("25%" in captured.err and "left" in captured.err) if show else not captured.err
