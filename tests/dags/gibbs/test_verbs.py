import itertools

import numpy as np
import pytest

from jaxdag import InputError, TimeLimitError, TooLargeError, dags, io
from jaxdag.dags.gibbs.lists import Lists
from jaxdag.dags.gibbs.optimum import combined
from jaxdag.dags.gibbs.replicas import Replicas
from tests.cli import running
from tests.dags import reference

GIBBS = {"method": "gibbs", "key": 1}


@pytest.fixture(scope="module")
def scores():
    """Its last two columns are a copy and a function of others.

    Rounding makes their ties exact, so a seed's run does not depend on the scores' last digits.
    """
    rows = reference.simulated_rows(12, 200, 2)
    rows = np.column_stack([rows, rows[:, 3], (rows[:, 0] + rows[:, 5]) % 3])
    found = dags.score(rows, max_parents=2)
    logs = tuple(own.round(6) for own in found.log_weights)
    return dags.Scores(found.labels, found.parent_sets, logs)


@pytest.fixture(scope="module")
def exact(scores):
    return dags.marginals(scores)


def test_marginals_match_the_exact_sums(scores, exact):
    found = dags.marginals(scores, method="gibbs", error=0.015, key=2)
    assert abs(found.edge_probability - exact.edge_probability).max() < found.error <= 0.02
    assert (found.proven, found.method, found.diagnostics.converged) == (False, "gibbs", True)
    assert 0 < found.standard_error.max() < 0.01 < 1 <= found.diagnostics.r_hat < 1.01
    assert "proven=False" in repr(found)


def test_the_count_matches_the_exact_sums(scores, exact):
    found = dags.count(scores, error=0.05, **GIBBS)
    assert abs(found.log_count - exact.log_count) < 3 * found.standard_error <= 0.3
    assert found.log_lower < found.log_count < found.log_upper
    assert not found.proven


def test_the_best_dag_is_the_exact_optimum(scores):
    found = dags.best(scores, **GIBBS)
    assert found.score == pytest.approx(dags.best(scores).score, abs=1e-9)
    assert (scores.of_dag(found.edges), found.proven) == (found.score, False)


def test_samples_are_dags_with_the_right_frequencies(scores, exact):
    drawn = dags.sample(scores, 1000, error=0.05, **GIBBS)
    assert (len(drawn), drawn.proven) == (1000, False)
    assert 300 < drawn.effective_size <= 1000
    assert (
        abs(drawn.edge_frequency - exact.edge_probability) < 5 * drawn.standard_error + 0.01
    ).all()
    for matrix in drawn.adjacency[::20]:
        reference.assert_acyclic(matrix)


def test_combining_two_dags_gives_a_dag_that_is_no_worse(scores):
    lists, rng = Lists(scores, 32), np.random.default_rng(0)
    for _ in range(20):
        pair = lists.random_dag(rng), lists.random_dag(rng)
        best = dags.Best.of(scores, lists.parent_sets(combined(lists, *pair)))
        assert scores.of_dag(best.edges) >= max(
            scores.of_parent_sets(lists.parent_sets(own)) for own in pair
        )


def stop_after(monkeypatch, steps):
    """Has the time run out after that many steps past the warm-up."""
    counter = itertools.count()

    step = Replicas.sweeps

    def counted(*arguments, **options):
        if not options and next(counter) == steps:
            raise TimeLimitError
        return step(*arguments, **options)

    monkeypatch.setattr(Replicas, "sweeps", counted)


def test_a_stopped_run_names_its_doubts_and_resumes(scores, tmp_path, monkeypatch):
    options = GIBBS | {"error": 0.03, "checkpoint": tmp_path / "run"}
    with monkeypatch.context() as patch:
        stop_after(patch, 1)
        with pytest.raises(TimeLimitError, match=r"edges are in doubt: \d+ -> \d+") as stop:
            dags.marginals(scores, **options)
    partial = stop.value.partial
    assert (partial.error > 0.03, partial.diagnostics.converged) == (True, False)
    resumed, whole = dags.marginals(scores, **options), dags.marginals(scores, error=0.03, **GIBBS)
    assert np.array_equal(resumed.edge_probability, whole.edge_probability)
    with pytest.raises(InputError, match="another list of parent sets"):
        dags.marginals(scores.with_prior("fair"), **options)


def test_the_commands_say_that_nothing_is_proven(scores, tmp_path, capsys, monkeypatch):
    io.write_scores(scores, path := tmp_path / "scores.jkl")
    options = [path, "--method", "gibbs", "--seed", 1, "--error", 0.05]
    (found,) = running.printed("dags", capsys, "marginals", *options)
    assert (found["proven"], found["method"], found["seed"]) == (False, "gibbs", 1)
    assert np.shape(found["standard_error"]) == (14, 14)
    status, out, err = running.run("dags", capsys, "sample", *options, "-n", 3)
    assert (status, out.count("\n"), "not proven" in err, "effective" in err) == (0, 3, True, True)
    stop_after(monkeypatch, 1)
    status, out, err = running.run("dags", capsys, "marginals", *options[:-1], 0.001)
    assert (status, "stopped before it converged" in out, "in doubt" in err) == (3, True, True)


def test_refusals(scores):
    with pytest.raises(InputError, match="listed scores"):
        dags.count(5, method="gibbs")
    with pytest.raises(InputError, match="error must"):
        dags.marginals(scores, error=0, **GIBBS)
    with pytest.raises(TooLargeError, match="32 replicas"):
        dags.marginals(scores, max_memory=1e4)
