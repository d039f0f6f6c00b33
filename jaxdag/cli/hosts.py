"""`--distributed`: one command, started once on each host."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import jaxdag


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
    import jax

    try:
        jax.distributed.initialize(**layout)
    except (ValueError, RuntimeError) as error:
        raise jaxdag.InputError(f"cannot join the other hosts: {error}") from None
    # The transport announces itself on the process's stdout, where only results belong.
    with _stdout_for_python_only(), jaxdag.distributed():
        if jax.process_index():
            arguments.plot = None
        try:
            with (
                Path(os.devnull).open("w") as void,
                redirect_stdout(void if jax.process_index() else sys.stdout),
            ):
                yield
        finally:
            jax.distributed.shutdown()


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
