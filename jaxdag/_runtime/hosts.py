"""Exchanges results between the processes of `jax.distributed`."""

import builtins
import functools
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numpy.typing import NDArray

from jaxdag import _errors as errors
from jaxdag._runtime.records import Record, decode, encode
from jaxdag._runtime.shapes import padded

_RELAYED = ("InputError", "TooLargeError", "TimeLimitError", "KeyboardInterrupt")

group: ContextVar["Hosts | None"] = ContextVar("group", default=None)


class HostLostError(errors.JaxdagError):
    """Another process has gone, so that no further exchange can succeed."""


@contextmanager
def distributed() -> Iterator[None]:
    """Within the block, this thread's calls share their work among all processes of JAX.

    Every process must enter it and make the same calls in the same order. Each gets the whole
    result, which is what one process would have found.
    """
    import jax

    token = group.set(Hosts() if jax.process_count() > 1 else None)
    try:
        yield
    finally:
        group.reset(token)


class Hosts:
    def __init__(self) -> None:
        import jax

        self.index, self.count = jax.process_index(), jax.process_count()
        self.failure: BaseException | None = None
        """The latest error of which all hosts know."""
        own = {f"{self.index}": (secrets.randbits(63),)}
        self.seeds = np.random.default_rng(self.exchange("start", own)["0"][0])

    def exchange(
        self, topic: str, records: Mapping[str, Record], error: BaseException | None = None
    ) -> dict[str, Record]:
        """Returns the records of all hosts. If any host has an error, all of them raise it."""
        kind = next((k for k in _RELAYED if isinstance(error, _error_type(k))), "JaxdagError")
        status = f"{kind}: {error}" if error else ""
        opening = "\0".join([topic, status.replace("\0", ""), ""]).encode()
        try:
            messages = _all_gather(opening + encode(records))
        except HostLostError as lost:
            self.failure = lost
            raise
        topics, statuses, contents = zip(*(m.split(b"\0", 2) for m in messages), strict=True)
        for host, other in enumerate(statuses):
            if other and error is None:
                kind, _, text = other.decode().partition(": ")
                error = _error_type(kind)(f"host {host}: {text}")
        if error is None and len(set(topics)) > 1:
            error = errors.InputError("the hosts differ in their input, options, seed or devices")
        if error is not None:
            self.failure = error
            raise error
        return {name: record for content in contents for name, record in decode(content).items()}


def _error_type(name: str) -> type[BaseException]:
    return getattr(errors, name, None) or getattr(builtins, name)


def _all_gather(message: bytes) -> list[bytes]:
    gather = _gatherer()
    lengths = gather(np.array([len(message)], "<u8").view(np.uint8)).view("<u8")[:, 0]
    buffer = np.zeros(padded(int(lengths.max()), 4096, 2), np.uint8)
    buffer[: len(message)] = np.frombuffer(message, np.uint8)
    return [row[:length].tobytes() for row, length in zip(gather(buffer), lengths, strict=True)]


@functools.cache
def _gatherer() -> Callable[[NDArray], NDArray]:
    """Builds the function that gathers a row of bytes from every host, through one device each."""
    import jax
    from jax.sharding import Mesh, NamedSharding, PartitionSpec

    first = {device.process_index: device for device in reversed(jax.devices())}
    mesh, by_host = (
        Mesh([first[host] for host in sorted(first)], ("hosts",)),
        PartitionSpec("hosts"),
    )
    gather = jax.jit(
        jax.shard_map(
            lambda row: jax.lax.all_gather(row, "hosts", tiled=True),
            mesh=mesh,
            in_specs=by_host,
            out_specs=PartitionSpec(),
            check_vma=False,
        )
    )

    def gathered(row: NDArray) -> NDArray:
        rows = jax.make_array_from_process_local_data(NamedSharding(mesh, by_host), row[None])
        try:
            return np.asarray(gather(rows).addressable_data(0))
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            raise HostLostError(f"another host was lost: {error}") from None

    return gathered
