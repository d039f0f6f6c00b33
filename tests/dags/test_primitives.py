import runpy

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special

from jaxdag import InputError, TooLargeError, dags
from tests.dags import reference


@pytest.fixture(autouse=True)
def strict():
    with jax.numpy_dtype_promotion("strict"):
        yield


def set_probabilities(table):
    every, found = reference.all_dags(len(table)), np.zeros(table.shape)
    chances = special.softmax(reference.log_weights_of_all(table))
    np.add.at(found, (np.arange(len(table)), every), chances[:, None])
    return found


@pytest.mark.parametrize(("x64", "tolerance"), [(True, 1e-9), (False, 0.02)])
def test_value_and_gradient_against_brute_force(x64, tolerance):
    tables = np.array([reference.random_table(4, kind, 1) for kind in reference.KINDS])
    tables = np.concatenate([tables, 10 * tables[1:2]]).astype(np.float32).astype(float)
    with jax.enable_x64(x64):
        values, gradients = map(np.asarray, jax.vmap(jax.value_and_grad(dags.log_count))(tables))
    for table, value, gradient in zip(tables, values, gradients, strict=True):
        expected = special.logsumexp(reference.log_weights_of_all(table))
        assert value == pytest.approx(expected, rel=1e-12 if x64 else 1e-6)
        assert gradient == pytest.approx(set_probabilities(table), abs=tolerance)


def test_draws_have_the_exact_distribution():
    draw = jax.jit(jax.vmap(dags.draw, (0, None)))
    for kind in reference.KINDS:
        table = reference.random_table(4, kind, 3)
        with jax.enable_x64(True):
            matrices = np.asarray(draw(jax.random.split(jax.random.key(0), 20_000), table))
        packed = np.packbits(matrices.swapaxes(1, 2), axis=-1, bitorder="little")
        drawn = dags.Dags(packed, (0, 1, 2, 3), 0, "", 0)
        reference.assert_distribution(drawn, reference.log_weights_of_all(table))


def test_eleven_nodes_agree_with_the_tables_on_the_host():
    scores = reference.scores_from(reference.random_table(11, "steep", 0))
    with jax.enable_x64(True):
        assert float(dags.log_count(scores.to_dense())) == pytest.approx(
            dags.count(scores).log_count, abs=1e-8
        )


def test_no_dag_and_refusals():
    cycle = jnp.array([[-np.inf, 0, 0, 0], [-np.inf, 0, 0, 0]])
    assert dags.log_count(cycle) == -np.inf
    assert dags.draw(jax.random.key(0), cycle).all()
    with pytest.raises(TooLargeError, match="enable_x64"):
        dags.log_count(np.zeros((9, 512)))
    with pytest.raises(InputError, match="shape"):
        dags.log_count(np.zeros((3, 4)))


def test_a_kernel_prepares_the_host_only_if_it_calls_back(monkeypatch):
    def program(size):
        return str(jax.make_jaxpr(dags.kernel(dags.Scores.unit(range(size)), 2))(jax.random.key(0)))

    assert "callback" in program(9)
    monkeypatch.delattr("jaxdag.dags.exact.ScoreSampler")
    assert "callback" not in program(3)
    with pytest.raises(TypeError, match="memory"):
        dags.kernel(dags.Scores.unit("abc"), memory=1)


def test_the_example_recovers_its_weights(capsys):
    with jax.numpy_dtype_promotion("standard"):
        runpy.run_module("examples.fit_by_gradient")
    assert float(capsys.readouterr().out.split()[-1]) < 0.15
