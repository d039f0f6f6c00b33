"""Fits Plackett-Luce strengths to a thousand partial rankings, by gradient ascent."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxdag import orders

ITEMS, VOTERS = 7, 1000
rng = np.random.default_rng(0)
true_logs = np.linspace(1.5, -1.5, ITEMS)

# Each voter has a full ranking in mind, and is asked about a random third of the pairs.
times = rng.exponential(np.exp(-true_logs), (VOTERS, ITEMS))
is_asked = np.triu(rng.random((VOTERS, ITEMS, ITEMS)) < 1 / 3, 1)
ballots = (times[:, :, None] < times[:, None, :]) & (is_asked | is_asked.swapaxes(1, 2))


@jax.jit
@jax.value_and_grad
def log_likelihood(logs, ballots):
    return jax.vmap(orders.log_probability, in_axes=(0, None))(ballots, logs).mean()


logs = jnp.zeros(ITEMS)
for _ in range(40):
    value, gradient = log_likelihood(logs, ballots)
    logs += 1.5 * gradient

print(f"mean log likelihood {value:.3f}")
print("true  ", " ".join(f"{own:5.2f}" for own in true_logs))
print("fitted", " ".join(f"{own:5.2f}" for own in logs))
