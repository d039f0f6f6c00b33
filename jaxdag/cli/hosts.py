"""`--distributed`: one command, started once on each host."""

import argparse
import math
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import jaxdag
from jaxdag._runtime.hosts import HostLostError, group
from jaxdag.cli.output import BAD_INPUT, print_error

_SECONDS_TO_JOIN = 300


def add_distributed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--distributed",
        nargs="?",
        const={},
        type=_layout,
        metavar="ADDRESS:PORT,HOSTS,INDEX",
        help="share the work with the same command on other hosts; Slurm needs no value",
    )


@contextmanager
def joined(arguments: argparse.Namespace) -> Iterator[None]:
    """Only the first host prints results and saves figures."""
    if (layout := vars(arguments).get("distributed")) is None:
        yield
        return
    _supervise()

    import jax

    # That service would swallow the SIGTERM with which a scheduler ends a job.
    jax.config.update("jax_enable_preemption_service", False)
    patience = math.ceil(min(vars(arguments).get("time_limit") or math.inf, _SECONDS_TO_JOIN))
    try:
        jax.distributed.initialize(**layout, initialization_timeout=patience)
    except (ValueError, RuntimeError) as error:
        raise jaxdag.InputError(f"cannot join the other hosts: {error}") from None
    # The transport announces itself on the process's stdout, where only results belong.
    with _stdout_for_python_only(), jaxdag.distributed():
        if jax.process_index():
            arguments.plot = arguments.plot_graph = None
        try:
            with (
                Path(os.devnull).open("w") as void,
                redirect_stdout(void if jax.process_index() else sys.stdout),
            ):
                yield
        finally:
            if not isinstance(getattr(group.get(), "failure", None), HostLostError):
                jax.distributed.shutdown()  # which waits for all hosts


def _supervise() -> None:
    """Goes on in a child process, and has the parent end with its status.

    JAX aborts a process when another host is missing, and only a parent can then say so.
    """
    if "jax" in sys.modules:  # a program has called `main`, and the process is not ours to fork
        return
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.close(writer)
        # The pipe closes if the parent is killed, which must end the child too.
        threading.Thread(target=lambda: os.read(reader, 1) or os._exit(1), daemon=True).start()
        # A terminal's Ctrl-C arrives twice, directly and through the parent.
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _interrupt_once)
        return
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda own, _: os.kill(child, own))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGABRT:
        print_error("another host did not join in time, or was lost; a --checkpoint can be resumed")
    os._exit(BAD_INPUT if status == -signal.SIGABRT else 128 - status if status < 0 else status)


def _interrupt_once(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


@contextmanager
def _stdout_for_python_only() -> Iterator[None]:
    with os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding) as results:
        os.dup2(2, 1)
        with redirect_stdout(results):
            yield


def _layout(text: str) -> dict[str, object]:
    try:
        address, hosts, index = text.split(",")
        if not (":" in address and 0 <= int(index) < int(hosts)):
            raise ValueError
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected ADDRESS:PORT,HOSTS,INDEX, got {text!r}"
        ) from None
    return {
        "coordinator_address": address,
        "coordinator_bind_address": address,
        "num_processes": int(hosts),
        "process_id": int(index),
        "cluster_detection_method": "deactivate",
    }
