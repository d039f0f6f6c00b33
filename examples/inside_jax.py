"""Samplers and chains as parts of your own JAX program, over all of this host's devices."""

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec

from jaxdag import dags, mec, mixing, orders

poset = orders.families.grid(3, 4)
draw_orders, chain = orders.kernel(poset, 256), mixing.insertion(poset)
draw_dags = dags.kernel(dags.Symmetric(5, max_parents=2), 256)
draw_members = mec.kernel([("a", "b"), ("b", "c")], 256)


def statistics(key):
    """Everything here stays on the device that has the key."""
    first, second, third, fourth = jax.random.split(key, 4)
    uniform = draw_orders(first)
    states = jax.vmap(chain.step)(jax.random.split(second, 256), jax.vmap(chain.init)(uniform))
    moved = jnp.any(jax.vmap(chain.order)(states) != uniform, axis=1)
    edges = draw_dags(third).sum(axis=(1, 2))
    return jnp.array([moved.mean(), edges.mean(), draw_members(fourth)[:, 0, 1].mean()])


mesh = jax.make_mesh((jax.local_device_count(),), ("replicas",), devices=jax.local_devices())
spec = PartitionSpec("replicas")
with jax.set_mesh(mesh):
    keys = jax.device_put(jax.random.split(jax.random.key(0), 4 * mesh.size), spec)
    found = jax.jit(jax.shard_map(jax.vmap(statistics), in_specs=spec, out_specs=spec))(keys)
    moved, edges, forward = found.mean(axis=0).tolist()
print(f"a step moves {moved:.2f} of the orders")
print(f"a DAG has {edges:.1f} edges, and {forward:.2f} of the class has a -> b")
