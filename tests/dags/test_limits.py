import time

import numpy as np
import pytest

from jaxdag import TimeLimitError, dags
from tests.cli import running


@pytest.mark.parametrize("verb", [dags.count, dags.marginals, dags.sample, dags.best])
def test_an_exact_method_stops_at_its_time_limit(verb):
    scores, began = dags.Scores.unit(range(22), max_parents=2), time.process_time()
    with pytest.raises(TimeLimitError):
        verb(scores, time_limit=0.1)
    assert time.process_time() - began < 2


def test_a_stopped_integer_leaves_the_rounded_count(monkeypatch):
    def stop(*_):
        raise TimeLimitError

    monkeypatch.setattr("jaxdag.dags.subset_dp.integers.count", stop)
    with pytest.raises(TimeLimitError) as caught:
        dags.count(dags.Scores.unit("abc"), integer=True)
    assert caught.value.partial.log_lower < np.log(25) < caught.value.partial.log_upper


def test_the_command_exits_with_status_3(capsys):
    options = ["--nodes", 3000, "--integer", "--time-limit", 0.05]
    assert running.run("dags", capsys, "count", *options)[0] == 3


def test_a_sampler_builds_its_tables_for_parents_only_at_first(monkeypatch):
    sampler = dags.Sampler(dags.Scores.unit("abcde"))
    first, _ = sampler.sample(5, key=0), sampler.sample()
    monkeypatch.delattr("jaxdag.dags.samplers.parents.stages")
    assert list(sampler.sample(5, key=0)) == list(first)
