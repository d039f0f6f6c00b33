import json
import math
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from jaxdag import io, orders
from tests.cli import running
from tests.reference import zigzag_number

ROOT = Path(__file__).parents[2]
HOUSE = str(ROOT / "examples" / "house.csv")


@pytest.fixture
def start(tmp_path):
    def started(*arguments, python=()):
        command = [sys.executable, *python, "-m", "jaxdag", "orders", "count", *arguments]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        return subprocess.Popen(command, text=True, env=environment, cwd=ROOT, **pipes)

    # Children would inherit an ignored SIGINT, as background jobs have it.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield started
    signal.signal(signal.SIGINT, previous)


run = partial(running.run, "orders count")


def test_json_of_an_exact_count(capsys):
    status, out, err = run(capsys, HOUSE, "--json", "--seed", 4)
    assert (status, err) == (0, "")
    assert json.loads(out) == {
        "log_count": math.log(1583280),
        **dict.fromkeys(["log_lower", "log_upper"], pytest.approx(math.log(1583280), abs=1e-14)),
        "count": "1583280",
        "method": "exact",
        "seed": 4,
        "file": HOUSE,
    }


def test_an_estimate_is_the_same_as_from_python(capsys):
    options = ["--method", "anneal", "--epsilon", 0.05, "--delta", 0.01, "--seed", 9]
    result = orders.count(io.read_poset(HOUSE), method="anneal", epsilon=0.05, delta=0.01, key=9)
    printed = json.loads(run(capsys, HOUSE, "--json", *options)[1])
    assert (printed["log_count"], printed["count"]) == (result.log_count, None)
    text = run(capsys, HOUSE, *options)[1]
    assert f"{result.log_count:.4f}" in text
    assert "seed 9" in text
    lower, upper = json.loads(text[text.index("[") : text.index("]") + 1])
    assert result.log_lower - 1e-4 < lower <= result.log_lower
    assert result.log_upper <= upper < result.log_upper + 1e-4


def test_a_bad_file_costs_no_other_its_result(capsys, tmp_path):
    (tmp_path / "cycle.csv").write_text("a,b\nb,\x1b[2J\n\x1b[2J,a\n")
    status, out, err = run(capsys, tmp_path / "cycle.csv", HOUSE)
    assert status == 2
    assert "1583280" in out
    assert err.endswith("cycle.csv: the relations form a cycle: a -> b -> \\x1b[2J -> a\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([HOUSE, HOUSE, "--epsilon", "0"], "epsilon"),
        ([HOUSE, "--delta", "1"], "delta"),
        ([HOUSE, "--delta", "tiny"], "delta"),
        ([HOUSE, "--seed", "-1"], "seed"),
        ([HOUSE, "--method", "magic"], "invalid choice"),
        ([HOUSE, "--separator", "ab"], "one character"),
        ([HOUSE, "--method", "exact", "--max-memory", "1e-9"], "anneal"),
        (["missing.csv"], "missing.csv: No such file"),
        ([ROOT], "directory"),
        ([], "FILE"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(capsys, arguments, message):
    status, out, err = run(capsys, *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_many_files_are_counted_in_order(capsys, tmp_path):
    for size in range(3, 15):
        edges = orders.families.fence(size).covers
        (tmp_path / f"{size}.csv").write_text("\n".join(f"x{a},x{b}" for a, b in edges))
    files = [tmp_path / f"{size}.csv" for size in range(2, 15)]
    status, out, err = run(capsys, *files, "--json", "--seed", 2)
    assert (status, err.count("\n"), "2.csv: No such file" in err) == (2, 1, True)
    printed = [(r["file"], r["seed"], int(r["count"])) for r in map(json.loads, out.splitlines())]
    assert printed == [(str(files[n - 2]), n, zigzag_number(n)) for n in range(3, 15)]


def test_the_time_limit_gives_status_3_and_the_interval_so_far(capsys):
    options = ["--method", "telescope", "--sampler", "swap", "--pivot", "median"]
    status, out, err = run(capsys, HOUSE, *options, "--time-limit", 0.2)
    assert (status, "time limit" in err, "wider than asked for" in out) == (3, True, True)
    lower, upper = json.loads(out[out.index("[") : out.index("]") + 1])
    assert lower < math.log(1583280) < upper


def test_a_small_count_from_stdin_imports_no_jax(start):
    process = start("-", "--json", python=["-X", "importtime"])
    out, imports = process.communicate(Path(HOUSE).read_text(), timeout=60)
    assert (process.returncode, json.loads(out)["count"]) == (0, "1583280")
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"jax", "networkx", "scipy"}


def test_a_repeated_command_gives_the_same_answer_from_the_cache(start, tmp_path):
    outputs, cached = [], []
    for _ in range(2):
        outputs.append(start(HOUSE, "--method", "anneal", "--seed", "1").communicate(timeout=120))
        cached.append({path.name for path in (tmp_path / "cache" / "jaxdag").iterdir()})
    assert outputs[0][0] == outputs[1][0] != ""
    assert cached[0] == cached[1] != set()


def test_a_closed_pipe_ends_quietly(start):
    with start("-") as process:
        process.stdout.close()
        process.stdin.write("a,b")
        process.stdin.close()
        assert (process.stderr.read(), process.wait(60)) == ("", 141)


def test_an_interrupt_ends_a_long_run_quietly(start, tmp_path):
    grid = orders.families.grid(60, 60).covers
    (tmp_path / "grid.csv").write_text("\n".join(f'"{a}","{b}"' for a, b in grid))
    with start(HOUSE, str(tmp_path / "grid.csv"), "--method", "anneal", "--json") as process:
        try:
            assert json.loads(process.stdout.readline())["method"] == "anneal"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(2)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
