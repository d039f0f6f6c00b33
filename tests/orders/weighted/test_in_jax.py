import math
import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

from jaxdag import InputError, TooLargeError
from jaxdag.orders import count, log_count, log_probability, probability
from tests.orders.weighted.reference import exact_log

SIZE = 7


def random_matrices(number, size=SIZE):
    """Shuffled, not closed, and with ones on some diagonals."""
    rng = np.random.default_rng(0)
    orders = [rng.permutation(size) for _ in range(number)]
    return np.array([np.triu(rng.random((size, size)) < 0.3)[o][:, o] for o in orders])


def test_batches_agree_with_brute_force():
    matrices, logs = random_matrices(20), np.random.default_rng(1).normal(0, 3, (20, SIZE))
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        counts = jax.jit(jax.vmap(log_count))(matrices)
        chances = jax.jit(jax.vmap(log_probability))(matrices, logs)
    assert counts.dtype == chances.dtype == np.float32
    graphs = [nx.DiGraph(matrix & ~np.eye(SIZE, dtype=bool)) for matrix in matrices]
    assert counts.tolist() == pytest.approx([count(g).log_count for g in graphs], abs=1e-5)
    expected = [exact_log(g, np.exp(own)) for g, own in zip(graphs, logs, strict=True)]
    assert chances.tolist() == pytest.approx(expected, abs=1e-4)


def test_two_derivatives_agree_with_differences_of_the_exact_probability():
    (matrix,), logs, step = random_matrices(1), np.linspace(-2, 2, SIZE), 1e-3

    def exact(shift):
        return probability(matrix, np.exp(logs + shift)).log_probability

    with jax.enable_x64(True):
        first = jax.grad(log_probability, 1)
        both = jax.jit(jax.jacfwd(lambda own: (first(matrix, own),) * 2, has_aux=True))
        hessian, gradient = map(np.asarray, both(logs))
    ahead, behind = (np.array(list(map(exact, sign * step * np.eye(SIZE)))) for sign in (1, -1))
    assert gradient == pytest.approx((ahead - behind) / (2 * step), abs=1e-6)
    assert hessian.diagonal() == pytest.approx((ahead + behind - 2 * exact(0)) / step**2, abs=1e-5)


def test_a_cycle_and_extreme_strengths_give_no_nan():
    both = jax.jit(jax.value_and_grad(log_probability, 1))
    value, gradient = both(np.array([[0, 1], [1, 0]]), jnp.zeros(2))
    assert (value, gradient.tolist()) == (-math.inf, [0, 0])
    value, gradient = both(np.array([[0, 1], [0, 0]]), jnp.array([-300.0, 300.0]))
    assert (value, gradient.tolist()) == (-600, pytest.approx([1, -1]))


def test_no_element_has_one_order():
    assert log_count(np.zeros((0, 0))) == 0


def test_bad_arguments_are_refused():
    with pytest.raises(InputError, match="square"):
        log_count(np.zeros((2, 3)))
    with pytest.raises(TooLargeError, match="at most 24"):
        log_count(np.zeros((25, 25)))
    with pytest.raises(InputError, match=r"shape \(2,\)"):
        log_probability(np.zeros((2, 2)), np.zeros(3))
    with pytest.raises(InputError, match=r"log_strengths\[1\] must be finite"):
        log_probability(np.zeros((2, 2)), [0, -math.inf])


def test_the_example_recovers_the_true_strengths(capsys):
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "fit_strengths.py"))
    assert np.abs(example["gradient"]).max() < 1e-4
    assert np.abs(example["logs"] - example["true_logs"]).max() < 0.15
