"""Markov chains on linear extensions, and how fast they mix."""

from jaxdag.mixing.chain import Chain
from jaxdag.mixing.estimator import estimate
from jaxdag.mixing.insertion_chain import insertion
from jaxdag.mixing.results import MixingTime
from jaxdag.mixing.shuffle_chain import shuffle
from jaxdag.mixing.swap_chain import swap

__all__ = ["Chain", "MixingTime", "estimate", "insertion", "shuffle", "swap"]
