import jax
import numpy as np
import pytest
from scipy import stats

from jaxdag._numerics.random_bits import Stream, new_stream, next_words, scaled, words_at


def outputs(stream, count):
    words = []
    for _ in range(count):
        word, stream = next_words(stream)
        words.append(np.asarray(word))
    return np.array(words)


def test_64_bit_words_match_numpy():
    reference = np.random.SFC64(7)
    with jax.enable_x64(True):
        ours = outputs(Stream(*reference.state["state"]["state"]), 50)
    assert ours.tolist() == reference.random_raw(50).tolist()


def test_32_bit_words_match_the_published_vector():
    # PractRand seeds with (a, b, c) = (0, 0, 0) for seed 0, and drops 12 words.
    words = outputs(Stream(*np.uint32([0, 0, 0, 1])), 16)[12:]
    assert words.tolist() == [0x514676C3, 0x08A809DF, 0x30349D2B, 0xFB52C520]


def test_fresh_streams_are_uniform_and_unrelated():
    words = outputs(new_stream(np.random.default_rng(0), (20_000,), np.uint32), 3) >> 30
    cells = np.bincount(words[0] * 16 + words[1] * 4 + words[2], minlength=64)
    assert stats.chisquare(cells).pvalue > 1e-3


@pytest.mark.parametrize(("x64", "bits"), [(False, 31), (True, 31), (True, 53)])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_scaling_is_exact(x64, bits, count):
    rng = np.random.default_rng(0)
    words = rng.integers(2**32, size=(count, 3000), dtype=np.uint32)
    lengths = rng.integers(1, 2**bits, 3000, np.int32 if bits < 32 else np.int64)
    words[:, :2], lengths[:2] = 2**32 - 1, [2**bits - 1, 1]
    words[:, 2], lengths[2] = 0x55555555, 3  # just below a third, so further digits decide
    digits = sum(word.astype(object) << 32 * k for k, word in enumerate(words[::-1]))
    with jax.enable_x64(x64):
        arguments = list(jax.numpy.asarray(words)), jax.numpy.asarray(lengths)
        lowest, highest = np.array([scaled(*arguments), scaled(*arguments, arguments[1] - 1)])
    assert np.array_equal(lowest, digits * lengths >> 32 * count)
    assert np.array_equal(highest, (digits + 1) * lengths - 1 >> 32 * count)
    assert (lowest[2], highest[2]) == (0, 1)


def test_words_from_a_counter_are_uniform_and_unrelated():
    stream = new_stream(np.random.default_rng(0), (1, 10_000), np.uint32)
    (a, b), (c, _) = (words_at(stream, np.int32(step), np.arange(2)) for step in (0, 1))
    cells = sum(np.asarray(word >> 30) << 2 * k for k, word in enumerate([a[0], a[1], b[0], c[0]]))
    assert stats.chisquare(np.bincount(cells, minlength=256)).pvalue > 1e-3
