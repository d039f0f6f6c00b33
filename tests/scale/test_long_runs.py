import gzip
import itertools
import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from jaxdag import InputError, InputNote, Interrupted, TimeLimitError, mixing, orders
from jaxdag._runtime import checkpoint, progress
from jaxdag._runtime.run import Run
from jaxdag.orders.bounds import rough_bounds
from jaxdag.orders.methods import exact
from tests.reference import hook_length_formula

ROOT = Path(__file__).parents[2]
SMALL, GRID = orders.families.grid(3, 4), orders.families.grid(6, 6)
JOBS = {
    "anneal": (GRID, 0.02),
    "tpa": (GRID, 0.03),
    "armc": (GRID, 0.007),
    "telescope": (SMALL, 0.05),
}


def stopping(monkeypatch, after, error=TimeLimitError):
    """Stops a job at that report of progress. Returns the counter of the reports."""
    calls = itertools.count()

    def check():
        if next(calls) >= after:
            raise error("stop")

    monkeypatch.setattr(progress, "check_deadline", check)
    return calls


@pytest.mark.parametrize("method", JOBS)
def test_a_stopped_count_has_an_interval_and_resumes(method, monkeypatch, tmp_path):
    (poset, epsilon), path = JOBS[method], tmp_path / "run"
    truth = math.log(hook_length_formula([4] * 3 if poset is SMALL else [6] * 6))
    options = {"method": method, "epsilon": epsilon, "delta": 0.001, "max_memory": 2e4}
    calls = stopping(monkeypatch, math.inf)
    unbroken, reports, widths = orders.count(poset, key=3, **options), next(calls), []
    for share, error in (0.01, TimeLimitError), (0.5, KeyboardInterrupt), (0.9, TimeLimitError):
        path.unlink(missing_ok=True)
        stopping(monkeypatch, share * reports, error)
        with pytest.raises(Interrupted if error is KeyboardInterrupt else error) as stop:
            orders.count(poset, key=3, checkpoint=path, **options)
        partial = stop.value.partial
        assert partial.wider_than_asked
        assert partial.log_lower < truth < partial.log_upper
        widths.append(partial.log_upper - partial.log_lower)
    assert method == "telescope" or widths[-1] < widths[0] / 10

    calls = stopping(monkeypatch, math.inf)
    assert orders.count(poset, checkpoint=path, **options) == unbroken
    assert next(calls) < 0.7 * reports
    assert orders.count(poset, checkpoint=path, **options) == unbroken


@pytest.mark.parametrize("was_estimated", [True, False])
def test_a_checkpoint_resumes_after_the_forecasts_have_changed(
    was_estimated, monkeypatch, tmp_path
):
    grid, cube = orders.families.grid(5, 6), orders.families.boolean_lattice(7)
    poset = [*cube.covers, *((("grid", a), ("grid", b)) for a, b in grid.covers)]
    options, planned = (
        {"epsilon": 0.5, "key": 1, "checkpoint": tmp_path / "run"},
        exact.fastest_plan,
    )
    planners = [planned, lambda part, seconds, *rest: seconds > 1e9 and planned(part, 9, *rest)]
    results = []
    for planner in planners[:: -1 if was_estimated else 1]:
        monkeypatch.setattr(exact, "fastest_plan", planner)
        results.append(orders.count(poset, **options))
    assert results[0] == results[1]
    assert (results[0].work.states == 0) == was_estimated


@pytest.mark.parametrize("chain", ["swap", "own"])
def test_a_stopped_mixing_run_resumes(chain, monkeypatch, tmp_path):
    built = mixing.insertion(SMALL)
    if chain == "own":
        chain = mixing.Chain(lambda key, state: built.step(key, state), built.init, built.order)
    options = {"replicas": 4096, "checkpoint": tmp_path / "run"}
    calls = stopping(monkeypatch, math.inf)
    unbroken = mixing.estimate(SMALL, chain, replicas=4096, key=3)
    reports, lowers = next(calls), []
    while True:
        stopping(monkeypatch, reports // 7)
        try:
            resumed = mixing.estimate(SMALL, chain, key=None if lowers else 3, **options)
            break
        except TimeLimitError as stop:
            assert (stop.partial.wider_than_asked, stop.partial.upper) == (True, None)
            lowers.append(stop.partial.lower)
            assert len(lowers) < 30
    assert 0 == lowers[0] < lowers[-1] <= unbroken.lower
    assert np.array_equal(resumed.curve, unbroken.curve)
    assert (resumed.start, resumed.seed) == (unbroken.start, 3)
    with pytest.raises(InputError, match="another chain, or other events|other options"):
        mixing.estimate(SMALL, chain, events=lambda order: order[:3] == 1, **options)


@pytest.mark.parametrize(("method", "epsilon"), [("anneal", 0.05), ("telescope", 0.3)])
def test_ctrl_c_at_any_instruction_leaves_an_interval_that_holds(method, epsilon, monkeypatch):
    """Each instruction of the code that updates an interval is interrupted in turn.

    At these accuracies a count takes more than one round, so that there are intervals to see.
    """
    poset, stop_at, seen = orders.families.fence(4), 0, set()
    updates = {"add", "estimates", "follow", "_follow"}

    def trace(frame, event, _):
        if frame.f_code.co_name not in updates or "progress" in frame.f_code.co_filename:
            return None
        frame.f_trace_opcodes = True
        if event == "opcode" and next(instructions) == stop_at:
            raise KeyboardInterrupt
        return trace

    def remembered(self, name, *others, spread=Run.spread, results={}):  # noqa: B006
        """The batches are the same in every run, so they are drawn once."""
        self._latest = name, [(*own, 0) for own in results.get(name) or spread(self, name, *others)]
        return results.setdefault(name, self.finished(name))

    monkeypatch.setattr(Run, "spread", remembered)
    while True:
        instructions, stop_at = itertools.count(), stop_at + 1
        sys.settrace(trace)
        try:
            orders.count(poset, method=method, epsilon=epsilon, delta=0.001, key=0)
            break
        except Interrupted as stop:
            seen.add((stop.partial.log_lower, stop.partial.log_upper))
        finally:
            sys.settrace(None)
    assert len(seen) >= 2
    assert all(lower < math.log(5) < upper for lower, upper in seen)


def test_only_the_finished_prefix_counts():
    second_is_done, run = threading.Event(), Run((), 0)

    def task(share, _):
        if share == 1:
            second_is_done.wait(0.5)
            raise TimeLimitError
        second_is_done.set() if share else None
        return (share,)

    with pytest.raises(TimeLimitError):
        run.spread("round", task, range(4), np.random.default_rng(0))
    assert run.finished("round") == [(0,)]


def test_a_step_is_written_even_if_no_other_follows(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_SHORTEST_PAUSE", 0.2)
    (leftover := tmp_path / ".run.0123abcd.partial").touch()
    kept = checkpoint.Checkpoint(tmp_path / "run")
    kept.put("first", (1,))
    kept.put("second", (2.5,))
    deadline = time.monotonic() + 30
    while checkpoint.Checkpoint(kept.path).records != kept.records:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not leftover.exists()


def test_rough_bounds_hold():
    for seed in range(40):
        poset = orders.families.random_dag(seed % 12, 3, key=seed) if seed % 12 > 3 else SMALL
        bounds = rough_bounds(poset.dag)
        assert bounds.log_lower <= orders.count(poset).log_count <= bounds.log_upper


def test_other_and_damaged_checkpoints_are_left_alone(tmp_path):
    path, options = tmp_path / "run", {"method": "anneal", "key": 1}
    orders.count(SMALL, checkpoint=path, **options)
    whole = path.read_bytes()

    def assert_refused(content, message, poset=SMALL, **changes):
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            orders.count(poset, checkpoint=path, **options | changes)
        assert (path.read_bytes(), os.listdir(tmp_path)) == (content, ["run"])  # noqa: PTH208

    assert_refused(whole, "another input", GRID)
    assert_refused(whole, "other options", epsilon=0.2)
    assert_refused(whole, "the seed 1", key=2)
    assert_refused(b"my thesis", "some other file")
    assert_refused(whole.replace(b"checkpoint 2", b"checkpoint 3"), "format 3")
    for place in range(0, len(whole), 97):
        assert_refused(whole[:place], "damaged")
        assert_refused(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :], "damaged")
    with pytest.raises(InputError, match="No such file"):
        orders.count(SMALL, checkpoint=tmp_path / "missing" / "run", **options)
    with pytest.raises(InputError, match="one count"):
        orders.count_many([SMALL], checkpoint=path)


@pytest.mark.filterwarnings("ignore:the checkpoint is from")
@pytest.mark.parametrize("name", ["anneal", "tpa", "armc", "telescope", "mixing"])
def test_stored_checkpoints_of_format_1_resume(name, tmp_path):
    """These files must never be made anew: they stand for what users have stored."""
    (path := tmp_path / "run").write_bytes((Path(__file__).parent / "format-1" / name).read_bytes())
    before = checkpoint.Checkpoint(path).records
    if name == "mixing":
        result = mixing.estimate(SMALL, replicas=2048, start=SMALL.labels, checkpoint=path)
        assert result.mixed
    else:
        poset, rows = (GRID, [6] * 6) if name == "armc" else (SMALL, [4] * 3)
        result = orders.count(poset, method=name, epsilon=0.04, max_memory=2e4, checkpoint=path)
        assert result.log_lower < math.log(hook_length_formula(rows)) < result.log_upper
    after = checkpoint.Checkpoint(path).records
    assert (result.seed, len(after) > len(before), after["first format"]) == (5, True, (1,))
    assert path.read_bytes().startswith(b"jaxdag checkpoint 2 ")
    for step in (step for step in before if not step.startswith("own")):
        assert all(map(np.array_equal, before[step], after[step]))


def test_a_shuffle_run_of_format_1_resumes_with_its_own_events(tmp_path):
    """The file was stopped at step 13. Its run with version 0.2.0 ended between 20 and 49."""
    stored = (Path(__file__).parent / "format-1-shuffle.gz").read_bytes()
    (path := tmp_path / "run").write_bytes(gzip.decompress(stored))
    options = {"replicas": 2048, "start": SMALL.labels, "checkpoint": path}
    with pytest.warns(InputNote, match="cannot check"):
        result = mixing.estimate(SMALL, "shuffle", events=lambda order: order[:3] == 1, **options)
    assert (result.seed, 20 <= result.steps <= 49) == (5, True)
    with pytest.raises(InputError, match="another function of events"):
        mixing.estimate(SMALL, "shuffle", events=lambda order: order[:3] == 2, **options)


@pytest.fixture
def start(tmp_path):
    def started(*arguments):
        command = [sys.executable, "-m", "jaxdag", *map(str, arguments), "--json"]
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        return subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, cwd=ROOT)

    # Children would inherit an ignored SIGINT, as background jobs have it.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield started
    signal.signal(signal.SIGINT, previous)


def wait_for_growth(path, process):
    size = path.stat().st_size if path.exists() else 2000
    while process.poll() is None and not (path.exists() and path.stat().st_size > size):
        time.sleep(0.01)


def test_the_same_command_resumes_after_kill_9_and_ctrl_c(start, tmp_path):
    command = ["orders", "count", "examples/house.csv", "--method", "anneal", "--epsilon", 0.0015]
    path = tmp_path / "run"
    for signal_number in signal.SIGKILL, signal.SIGINT:
        process = start(*command, "--checkpoint", path)
        wait_for_growth(path, process)
        process.send_signal(signal_number)
        out = process.communicate(timeout=60)[0]
    partial = json.loads(out)
    assert (process.returncode, partial["wider_than_asked"]) == (130, True)
    assert partial["log_upper"] - partial["log_lower"] < 1

    resumed = json.loads(start(*command, "--checkpoint", path).communicate(timeout=200)[0])
    unbroken = start(*command, "--seed", partial["seed"]).communicate(timeout=200)[0]
    assert resumed == json.loads(unbroken)


def test_a_repeated_command_compiles_nothing(start, tmp_path):
    for command in ["orders", "count", "--method", "anneal"], ["mixing", "--replicas", 2048]:
        compiled = []
        for _ in range(2):
            start(*command, "examples/house.csv").communicate(timeout=200)
            compiled.append(set((tmp_path / "cache" / "jaxdag").glob("*-cache")))
        assert compiled[0] == compiled[1] != set()
