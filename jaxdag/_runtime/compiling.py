"""How kernels are compiled and called. Every workaround for XLA's compilers stands here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

from jaxdag._runtime.forks import require_own_back_end
from jaxdag._runtime.placement import current

Kernel = Callable[..., Any]

observers: list[Callable[[Kernel, tuple], None]] = []
"""Each is shown every jitted function that the host calls, with its arguments."""


@contextmanager
def x64() -> Iterator[None]:
    """64-bit types, NumPy's broadcasting and no mesh for this thread, whatever the user has set."""
    require_own_back_end()
    with (
        jax.enable_x64(True),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        nullcontext() if jax.sharding.get_abstract_mesh().empty else jax.set_mesh(None),
    ):
        yield


def compiled(
    *, donate: Sequence[str] = (), static: Sequence[str] = ()
) -> Callable[[Kernel], Kernel]:
    """`jax.jit` for a kernel that the host calls, with `x64` and a CPU's widest vectors."""

    def decorate(kernel: Kernel) -> Kernel:
        options = {"xla_cpu_prefer_vector_width": 512}
        jitted = jax.jit(
            kernel, donate_argnames=donate, static_argnames=static, compiler_options=options
        )

        @wraps(kernel)
        def call(*arguments: Any) -> Any:
            with x64():
                for observer in observers:
                    observer(jitted, arguments)
                return jitted(*arguments)

        return call

    return decorate


def where_the_data_is(function: Kernel) -> Kernel:
    """Runs `function(xp, *arrays)` without moving its arrays; `xp` is `numpy` or `jax.numpy`.

    NumPy reads a CPU's arrays in place, which saves a compilation.
    """

    @compiled()
    @wraps(function, assigned=["__name__"])
    def on_device(*arrays: Any) -> Any:
        return function(jnp, *arrays)

    def call(*arrays: Any) -> Any:
        if current().is_accelerator:
            return on_device(*arrays)
        return function(np, *jax.tree.map(np.asarray, arrays))

    return call


def as_one_function(kernel: Kernel, is_wide: bool) -> Kernel:
    """Has the CPU compile a nest of loops into one function, not dispatch each operation.

    Recent JAX does this unasked. The hint changes no result. A kernel that `is_wide` has the
    layout for an accelerator, and gets none.
    """

    @wraps(kernel)
    def hinted(*arguments: Any) -> Any:
        outputs = jax.jit(kernel)(*arguments)
        return set_xla_metadata(outputs, xla_cpu_small_call="true", inlineable="false")

    return kernel if is_wide else hinted


def unfused(function: Kernel, positive: Any) -> Kernel:
    """Has a CPU compute the function's array once, and not again within each of its uses.

    The compiler drops barriers, but fuses nothing across a loop whose length it does not know. So
    `positive` is any traced int32 above 0.
    """

    def once(*arguments: Any) -> Any:
        shape = jax.eval_shape(function, *arguments)
        start, trips = jnp.zeros(shape.shape, shape.dtype), jnp.minimum(positive, 1)
        return jax.lax.fori_loop(np.int32(0), trips, lambda *_: function(*arguments), start)

    return once
