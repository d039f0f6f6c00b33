import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import pytest

from jaxdag import orders
from tests.scale.jobs import POSET, answers

ROOT = Path(__file__).parents[2]


def outputs(commands, tmp_path, **environment):
    """Of processes that run at the same time, on the CPU."""
    environment |= {"JAX_PLATFORMS": "cpu", "XDG_CACHE_HOME": str(tmp_path)}
    started = [
        subprocess.Popen(
            [sys.executable, "-m", *map(str, command)],
            stdout=subprocess.PIPE,
            text=True,
            cwd=ROOT,
            env=os.environ | environment,
        )
        for command in commands
    ]
    try:
        found = [process.communicate(timeout=240)[0] for process in started]
    finally:
        for process in started:
            process.kill()
    assert [process.returncode for process in started] == [0] * len(started)
    return found


def reports(commands, tmp_path, **environment):
    return [json.loads(out.splitlines()[-1]) for out in outputs(commands, tmp_path, **environment)]


@pytest.fixture
def address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    if jax.default_backend() == "cpu":
        return json.loads(json.dumps(answers()))
    return reports([["tests.scale.jobs"]], tmp_path_factory.mktemp("alone"))[0]["answers"]


def test_two_devices_give_the_answers_of_one(alone, tmp_path):
    (report,) = reports([["tests.scale.jobs"]], tmp_path, JAX_NUM_CPU_DEVICES="2")
    assert (report["devices"], report["answers"]) == (2, alone)


def test_two_hosts_give_the_answers_of_one(alone, address, tmp_path):
    commands = [["tests.scale.jobs", address, 2, index, tmp_path] for index in (0, 1)]
    first, second = reports(commands, tmp_path)
    assert first["answers"] == second["answers"] == alone
    assert 0.6 < second["tasks"] / first["tasks"] <= 1
    assert first["misuses"] == second["misuses"]
    found = first["misuses"]
    assert (found["other input"], found["one out of time"]) == ("InputError", "TimeLimitError")
    assert "the hosts differ" in found["other decision"]
    assert found["stopped"] == "TimeLimitError"
    if jax.default_backend() == "cpu":
        assert (
            found["resumed"] == orders.count(POSET, method="anneal", epsilon=0.002, key=1).log_count
        )


def test_the_command_on_two_hosts(address, tmp_path):
    command = ["jaxdag", "orders", "count", "examples/house.csv", "--method", "anneal", "--json"]
    first, second = outputs(
        [[*command, f"--distributed={address},2,{i}"] for i in (0, 1)], tmp_path
    )
    assert second == ""
    assert outputs([[*command, "--seed", json.loads(first)["seed"]]], tmp_path) == [first]


def test_a_missing_host_is_an_error_and_no_abort(address, tmp_path):
    command = ["orders", "count", "examples/house.csv", "--time-limit", "1"]
    found = subprocess.run(
        [sys.executable, "-m", "jaxdag", *command, f"--distributed={address},2,0"],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | {"JAX_PLATFORMS": "cpu", "XDG_CACHE_HOME": str(tmp_path)},
        timeout=120,
    )
    assert found.returncode == 2
    assert "host" in found.stderr.splitlines()[-1]


def test_sigterm_ends_one_host_and_the_other_says_so(address, tmp_path):
    command = [sys.executable, "-m", "jaxdag", "orders", "count", "examples/house.csv"]
    command += ["--method", "anneal", "--epsilon", "0.002", "--checkpoint", tmp_path / "run"]
    options = {"stderr": subprocess.PIPE, "text": True, "cwd": ROOT}
    options["env"] = os.environ | {"JAX_PLATFORMS": "cpu", "XDG_CACHE_HOME": str(tmp_path)}
    first, second = (
        subprocess.Popen([*command, f"--distributed={address},2,{i}"], **options) for i in (0, 1)
    )
    try:
        while first.poll() is None and not (tmp_path / "run.1").exists():
            time.sleep(0.05)
        second.terminate()
        assert second.wait(30) == 143
        assert "another host" in first.communicate(timeout=120)[1].splitlines()[-1]
        assert first.returncode == 2
    finally:
        for process in first, second:
            process.kill()
            process.communicate()
