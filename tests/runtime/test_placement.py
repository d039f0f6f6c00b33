import math
from dataclasses import replace
from types import SimpleNamespace

import jax
import pytest

import jaxdag
from jaxdag import InputError, TooLargeError, dags, orders
from jaxdag._runtime import cgroups, hardware, placement
from jaxdag._runtime.hardware import CPU, H100, Cost, describe
from jaxdag.orders.exact import ideals
from jaxdag.orders.methods import Anneal
from jaxdag.orders.methods.base import Accuracy

LONG, SHORT = Cost(1e4), Cost(0.5)

on_a_cpu = pytest.mark.skipif(jax.default_backend() != "cpu", reason="it pretends to have a GPU")


class Fake(SimpleNamespace):
    __hash__ = object.__hash__

    def memory_stats(self):
        return {"bytes_limit": 8e9}


@pytest.fixture
def with_gpu(monkeypatch):
    monkeypatch.setattr(placement, "_default", lambda: H100)
    monkeypatch.setattr(hardware, "cores", lambda: 8)


def test_a_job_goes_where_it_is_forecast_to_be_faster(with_gpu):
    def chosen(poset, epsilon):
        return placement.choose(Anneal().cost(poset.dag, Accuracy(math.log1p(epsilon), 0.05)))

    small, large = (orders.families.random_dag(size, 5, key=0) for size in (256, 8000))
    assert [chosen(small, 0.1), chosen(small, 0.001), chosen(large, 0.1)] == [CPU, H100, H100]
    assert placement.choose(LONG._replace(launches=1e10)) == CPU
    assert placement.choose(LONG._replace(memory=1e11)) == CPU


@on_a_cpu
def test_the_users_choice_is_obeyed(with_gpu, monkeypatch):
    with jax.default_device(jax.devices("cpu")[0]):
        assert placement.choose(LONG) == CPU
    monkeypatch.setenv("JAXDAG_DEVICE", "gpu")
    assert placement.choose(SHORT) == H100
    with jaxdag.use_device("cpu"):
        assert placement.choose(LONG) == CPU
    monkeypatch.setenv("JAXDAG_DEVICE", "cuda")
    with pytest.raises(InputError, match="JAXDAG_DEVICE must be one of auto, cpu, gpu"):
        placement.choose(SHORT)


@on_a_cpu
def test_forcing_a_gpu_that_is_not_there_is_an_error():
    with jaxdag.use_device("gpu"), pytest.raises(InputError, match="no GPU"):
        orders.count(orders.families.grid(3, 4), method="anneal")


@pytest.mark.parametrize("platform", ["tpu", "METAL"])
def test_a_device_without_float64_gets_no_job(platform, monkeypatch):
    monkeypatch.setattr(placement, "_default", lambda: describe(Fake(platform=platform)))
    assert placement.choose(LONG) == CPU
    with jaxdag.use_device("gpu"), pytest.raises(InputError, match="float64|no GPU"):
        placement.choose(LONG)


def test_batches_follow_the_memory_of_the_device():
    assert describe(Fake(platform="gpu", core_count=66)) == replace(H100, memory=8e9, speed=15)
    assert [replace(H100, memory=gb * 1e9).lanes(128, 50_000) for gb in (80, 8, 0.1)] == [
        1024,
        256,
        64,
    ]
    assert (H100.lanes(128, 256, 800), H100.lanes(128, 256), CPU.lanes(128, 256)) == (
        1024,
        2**15,
        128,
    )


def test_tables_that_the_device_cannot_hold_are_refused(monkeypatch):
    monkeypatch.setattr(ideals.IdealPlan, "_engine_seconds", lambda *_: (1, 0))
    with placement.placed(replace(H100, memory=1e5)):
        with pytest.raises(TooLargeError, match="on the GPU.*--device cpu"):
            orders.count(orders.families.grid(5, 16), method="exact")
        with pytest.raises(TooLargeError, match="on the GPU.*--device cpu"):
            dags.count(
                dags.score(
                    jax.random.bernoulli(jax.random.key(0), 0.5, (9, 20)).tolist(), max_parents=1
                )
            )


def test_running_out_of_memory_is_too_large():
    with (
        pytest.raises(TooLargeError, match="ran out of memory"),
        placement.placed(placement.current()),
    ):
        jax.numpy.zeros((2**30, 2**20)).block_until_ready()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/slurm/job/step",
            {
                "slurm/job/memory.max": "3000\n",
                "slurm/job/step/memory.max": "max\n",
                "slurm/memory.max": "9000\n",
                "slurm/cpu.max": "150000 100000\n",
                "slurm/job/cpu.max": "max 100000\n",
            },
        ),
        (
            "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n1:name=systemd:/other",
            {
                "memory/memory.limit_in_bytes": "3000\n",
                "cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
                "cpu,cpuacct/cpu.cfs_period_us": "100000\n",
                "cpu,cpuacct/docker/1/cpu.cfs_quota_us": "75000\n",
                "cpu,cpuacct/docker/1/cpu.cfs_period_us": "50000\n",
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_the_limits_of_control_groups(membership, files, monkeypatch, tmp_path):
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    assert (cgroups.memory_limit(), cgroups.cpu_quota()) == (math.inf, math.inf)
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (cgroups.memory_limit(), cgroups.cpu_quota()) == (3000, 1.5)
    monkeypatch.setattr(hardware, "_cpu_quota", lambda: 0.5)
    assert hardware.cores() == 1
