import jax
import numpy as np
import pytest
from scipy import stats

from jaxdag._numerics.random_bits import Stream, new_stream, next_words, scaled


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


@pytest.mark.parametrize("is_wide", [False, True])
def test_scaling_is_exact(is_wide):
    words, bounds = np.random.default_rng(0).integers(2**32, size=(2, 5000), dtype=np.uint32)
    words[:2], bounds[:2] = 2**32 - 1, [2**32 - 1, 1]
    with jax.enable_x64(is_wide):
        found = np.asarray(scaled(jax.numpy.asarray(words), jax.numpy.asarray(bounds)))
    assert np.array_equal(found, words.astype(np.uint64) * bounds >> 32)
