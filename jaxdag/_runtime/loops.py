"""Loops that suit the device.

A CPU compiles a nest of loops with any trip counts into one function. A GPU stops the host at each
test of a loop, unless it knows the trip count at compile time. The host wraps a count in `Steps`,
whose static part selects the form, so a kernel is written once and never asks where it runs.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxdag._runtime.hardware import CPU, H100, Device

State = TypeVar("State")


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Steps:
    """The number of steps of a loop."""

    count: Any
    """An int32 scalar, or None if the loop is exactly one block."""
    block: int = field(default=0, metadata={"static": True})
    """The steps between two tests for the end, or 0 to test after each."""

    @classmethod
    def on(cls, device: Device, count: Any) -> Self:
        """For a count that changes from call to call. An accelerator takes it in blocks."""
        return cls(np.int32(count), device.steps_per_sync if device.is_accelerator else 0)

    @classmethod
    def fixed(cls, device: Device, count: int) -> Self:
        """For a count that holds for a whole job. An accelerator compiles it into the program."""
        return cls(None, int(count)) if device.is_accelerator else cls(np.int32(count))

    def plus(self, more: int) -> "Steps":
        return (
            Steps(None, self.block + more)
            if self.count is None
            else Steps(self.count + more, self.block)
        )

    @property
    def total(self) -> Any:
        return self.block if self.count is None else self.count

    @property
    def is_wide(self) -> bool:
        """Whether the steps are for an accelerator, so that they must hold no other open loop."""
        return self.count is None or self.block > 0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Fixed:
    """A scalar that an accelerator compiles into the program, and a CPU takes as an argument."""

    argument: Any
    constant: Any = field(default=None, metadata={"static": True})

    @classmethod
    def on(cls, device: Device, value: np.generic) -> Self:
        return cls(None, value.item()) if device.is_accelerator else cls(value)

    @property
    def value(self) -> Any:
        return self.constant if self.argument is None else self.argument


def repeat(steps: Steps, step: Callable[[Array, State, Any], State], state: State) -> State:
    """Applies `step(index, state, is_due)` for each index.

    The last block of an accelerator may go past the count. There `is_due` is false, and the step
    must leave its results as they are, for which it has `if_due`.
    """
    if steps.count is None or not steps.block:
        return fori(steps.total, lambda index, state: step(index, state, True), state)

    def run_block(block: Array, state: State) -> State:
        def masked(offset: Array, state: State) -> State:
            index = block * steps.block + offset
            return step(index, state, index < steps.count)

        return fori(steps.block, masked, state)

    return fori(lax.div(steps.count + (steps.block - 1), np.int32(steps.block)), run_block, state)


def repeat_while(
    steps: Steps, is_open: Callable[[State], Array], step: Callable[[State], State], state: State
) -> State:
    """Applies `step` until `is_open` fails or the count is reached, testing once in a block.

    Further steps must do no harm.
    """
    block = max(steps.block, 1)
    if steps.count is None:
        return fori(block, lambda _, state: step(state), state)

    def run_block(carry: tuple[Array, State]) -> tuple[Array, State]:
        return carry[0] + block, fori(block, lambda _, state: step(state), carry[1])

    def goes_on(carry: tuple[Array, State]) -> Array:
        return (carry[0] < steps.count) & is_open(carry[1])

    return lax.while_loop(goes_on, run_block, (jnp.int32(0), state))[1]


def if_due(is_due: Any, new: State, old: State) -> State:
    if is_due is True:
        return new
    return jax.tree.map(lambda first, second: jnp.where(is_due, first, second), new, old)


def fori(count: Any, step: Callable[[Array, State], State], state: State) -> State:
    """`lax.fori_loop` from 0, with an int32 index whether or not x64 is on."""
    if isinstance(count, int) and count == 1:
        return step(jnp.int32(0), state)
    stop = np.int32(count) if isinstance(count, int) else count
    return lax.fori_loop(np.int32(0), stop, lambda i, own: step(jnp.int32(i), own), state)


def for_any_device(kernel: Callable[..., State], *arguments: Any) -> State:
    """`kernel(device, *arguments)`, for whichever platform the user's program is lowered for."""
    return lax.platform_dependent(
        *arguments,
        cpu=lambda *own: kernel(CPU, *own),
        default=lambda *own: kernel(H100, *own),
    )
