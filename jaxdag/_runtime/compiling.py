"""How kernels are compiled, so that their loops run as native code on a CPU."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import wraps
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata

Kernel = Callable[..., Any]


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


@contextmanager
def wide_types() -> Iterator[None]:
    """64-bit types, NumPy's broadcasting and no mesh for this thread, whatever the user has set."""
    with (
        jax.enable_x64(True),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        nullcontext() if jax.sharding.get_abstract_mesh().empty else jax.set_mesh(None),
    ):
        yield


def compiled(kernel: Kernel, *, donate: Sequence[str] = ()) -> Kernel:
    """`jax.jit` for a kernel that the host calls, with the CPU's widest vectors."""
    return jax.jit(
        kernel,
        donate_argnames=donate,
        compiler_options={"xla_cpu_prefer_vector_width": 512},
    )


def as_one_function(kernel: Kernel) -> Kernel:
    """Has the CPU compile a nest of loops into one function, not dispatch each operation.

    Recent JAX does this unasked. The hint changes no result.
    """

    @wraps(kernel)
    def hinted(*arguments: Any) -> Any:
        if not on_cpu():
            return kernel(*arguments)
        outputs = jax.jit(kernel)(*arguments)
        return set_xla_metadata(outputs, xla_cpu_small_call="true", inlineable="false")

    return hinted
