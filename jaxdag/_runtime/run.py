"""Cuts a job into named steps, whose results depend on neither the hosts nor interruptions."""

import hashlib
import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from jaxdag._runtime import devices, hosts, placement, progress
from jaxdag._runtime.checkpoint import FIRST_FORMAT, VERSION, Checkpoint
from jaxdag._runtime.hardware import CPU, Cost, Device
from jaxdag._runtime.records import Record, encode
from jaxdag._runtime.seeds import Key, seed_of
from jaxdag._runtime.tally import tally
from jaxdag._runtime.workers import run_all

CheckpointPath = str | os.PathLike[str] | None

_ENDLESS_SECONDS = 1e9
_OWN = "own "  # starts the names of records that stay on their host
_CPU_MARK, _ACCELERATOR_MARK = 128, 1024  # as checkpoints hold them


class Run:
    """`identity` says what is computed. Its `repr` must be the same in every process.

    `former` has, as its values, the identities that earlier formats gave the same job.
    """

    def __init__(
        self,
        identity: Any,
        key: Key,
        checkpoint: CheckpointPath = None,
        former: Mapping[Any, Any] | None = None,
    ) -> None:
        self._former_identities = former or {}
        self.former: Any = None
        """The key of the former identity that the checkpoint has, if it has one."""
        self._hosts, self._identity, self._key, self._path = (
            hosts.group.get(),
            identity,
            key,
            checkpoint,
        )
        self._checkpoint: Checkpoint | None = None
        self._latest: tuple[str, list[Record | None]] = ("", [])
        self._decisions = set[bytes]()  # each host takes them for itself, and all must agree
        self.seed = seed_of(key)
        """The seed of the run. A checkpoint's seed takes the place of a fresh one."""

    @classmethod
    def alone(cls) -> Self:
        """Makes a run for a side job that each host does for itself. It needs no `with`."""
        run = cls((), 0)
        run._hosts = None
        return run

    def __enter__(self) -> Self:
        if self._path is None and self._hosts is None:
            return self
        self._digest, records, error = _digest(self._identity), {}, None
        if self._path is not None:
            host = f".{self._hosts.index}" if self._hosts and self._hosts.index else ""
            try:
                self._checkpoint = Checkpoint(os.fspath(self._path) + host)
                records = self._accept(self._checkpoint.records)
            except Exception as caught:
                if self._hosts is None:
                    raise
                error = caught
        if self._hosts is not None:  # all must skip the same steps
            shared = {name: record for name, record in records.items() if not name.startswith(_OWN)}
            records |= self._accept(self._exchange("resume", shared, error))
        if self._checkpoint is not None:
            seed = np.frombuffer(hex(self.seed).encode(), np.uint8)
            self._checkpoint.records = {"input": (self._digest,)} | records | {"seed": (seed,)}
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        try:
            # A host that fails on its own must not leave the others waiting.
            if self._hosts is not None and (error is None or error is not self._hosts.failure):
                self._exchange("end", {}, error)
        finally:
            if self._checkpoint is not None:
                self._checkpoint.write()

    @property
    def width(self) -> int:
        """The number of devices on all hosts."""
        return len(devices.available()) * (self._hosts.count if self._hosts else 1)

    @property
    def is_kept(self) -> bool:
        return self._checkpoint is not None

    @property
    def began_in_format(self) -> int:
        """The format in which the run's checkpoint was first written."""
        return (self._stored(FIRST_FORMAT) or (VERSION,))[0]

    def keep(self, name: str, step: Callable[[], Record]) -> Record:
        """Runs the step, unless its result is stored. It must have a generator of its own."""
        if (record := self._stored(name)) is not None:
            progress.add(record[-1])
        else:
            self._store(name, record := _with_work(step))
        if self._hosts is not None:
            self._decisions.add(hashlib.sha256(encode({name: record[:-1]})).digest())
        return record[:-1]

    def confirm(self, name: str, facts: Any) -> None:
        """Refuses the checkpoint if it was made with other `facts`, which each run finds anew."""
        if self._checkpoint is None:
            return
        if not self.agrees(name, facts):
            raise self._checkpoint.refusal(f"was made with another {name}")
        self._store(name, (_digest(facts),))

    def agrees(self, name: str, facts: Any) -> bool:
        """Tells whether `confirm` would accept the facts."""
        return (stored := self._stored(name)) is None or np.array_equal(stored[0], _digest(facts))

    def device(self, cost: Cost) -> Device:
        """Chooses where the run's kernels go. A run that began on a CPU stays there."""
        stored = self._stored("kind of device")
        if stored is not None and np.array_equal(stored[0], _digest(_CPU_MARK)):
            return CPU
        # One that began on an accelerator goes there again if it can. Its batches count anywhere.
        device = placement.choose(cost if stored is None else Cost(_ENDLESS_SECONDS, tasks=1))
        if stored is None:
            mark = _ACCELERATOR_MARK if device.is_accelerator else _CPU_MARK
            self._store("kind of device", (_digest(mark),))
        return device

    def stash(self, name: str, record: Record) -> None:
        """Stores the unfinished work of a task, which the task could also do again."""
        self._store(_OWN + name, record)

    def stashed(self, name: str) -> Record | None:
        return self._stored(_OWN + name)

    def spread(
        self,
        name: str,
        task: Callable[[Any, np.random.Generator], Record],
        shares: Sequence[Any],
        rng: np.random.Generator,
        *,
        keep: bool = True,
    ) -> list[Record]:
        """Runs `task` on each share. Share i has generator i, and i decides its host and device."""
        results = [self._stored(f"{name} {i}") if keep else None for i in range(len(shares))]
        self._latest, generators = (name, results), rng.spawn(len(shares))
        progress.add(sum(record[-1] for record in results if record))
        host, count = (self._hosts.index, self._hosts.count) if self._hosts else (0, 1)
        own = devices.available()

        def finish(index: int, record: Record) -> None:
            results[index] = record
            if keep:
                self._store(f"{name} {index}", record)

        def run(index: int) -> None:
            hosts.group.set(None)
            step = partial(_with_work, partial(task, shares[index], generators[index]))
            finish(index, devices.run_on(own[index // count % len(own)], step))

        missing = [index for index in range(host, len(shares), count) if results[index] is None]
        run_all([partial(run, index) for index in missing], threads=devices.threads())
        if self._hosts is not None:
            topic = f"{name} {self.seed} {_digest(sorted(self._decisions)).tobytes().hex()}"
            found = self._exchange(topic, {str(i): results[i] or () for i in missing})
            for index, record in found.items():
                if results[int(index)] is None:
                    progress.add(record[-1])
                    finish(int(index), record)
        return self.finished(name)

    def finished(self, name: str) -> list[Record]:
        """Returns the results of the last `spread` of this name, up to the first missing one.

        A stopping rule must see no others, or it would favour the tasks that finish early.
        """
        results = self._latest[1] if self._latest[0] == name else []
        return [record[:-1] for record in itertools.takewhile(bool, results) if record]

    def _accept(self, records: dict[str, Record]) -> dict[str, Record]:
        if records and self._checkpoint is not None:
            stored = np.asarray(records.get("input", [[]])[0]).tobytes()
            if stored != self._digest.tobytes():
                known = {
                    _digest(own).tobytes(): key for key, own in self._former_identities.items()
                }
                if stored not in known:
                    raise self._checkpoint.refusal("belongs to another input, or to other options")
                self.former = known[stored]
            seed = int(records["seed"][0].tobytes(), 16)
            if self._key is not None and seed != self.seed:
                raise self._checkpoint.refusal(f"belongs to the seed {seed}")
            self.seed = seed
        return records

    def _exchange(self, topic: str, records: dict, error: BaseException | None = None) -> dict:
        assert self._hosts is not None
        return self._hosts.exchange(f"{self._digest.tobytes().hex()} {topic}", records, error)

    def _stored(self, name: str) -> Record | None:
        return None if self._checkpoint is None else self._checkpoint.records.get(name)

    def _store(self, name: str, record: Record) -> None:
        if self._checkpoint is not None:
            self._checkpoint.put(name, record)


def _with_work(step: Callable[[], Record]) -> Record:
    with tally() as work:
        return (*step(), work.total)


def _digest(facts: Any) -> np.ndarray:
    return np.frombuffer(hashlib.sha256(repr(facts).encode()).digest(), np.uint8)
