"""The command line: it parses, calls and prints."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from jaxdag import JaxdagError
from jaxdag.cli import dags, mec, mixing, orders
from jaxdag.cli.hosts import joined
from jaxdag.cli.output import BAD_INPUT, INTERRUPTED, exit_status, print_error, printing_notes

_PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: error: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    summary = "count and sample linear extensions, DAGs and Markov equivalence classes"
    parser = _Parser(prog="jaxdag", description=summary)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for family in (orders, dags, mec, mixing):
        family.add_to(commands)
    options = parser.parse_args(arguments)
    try:
        with printing_notes(), joined(options):
            return options.run(options)
    except JaxdagError as error:
        print_error(f"{options.file}: {error}" if vars(options).get("file") else str(error))
        return exit_status(error)
    except MemoryError:
        print_error("the job ran out of memory")
        return BAD_INPUT


def run() -> NoReturn:
    """The process's entry point. Only here may global settings change."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", f"{cache}/jaxdag")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    warnings.filterwarnings("ignore", r"Error \w+ persistent compilation cache")  # only saves time
    gc.set_threshold(1_000_000)  # collections take a quarter of the time of importing JAX
    try:
        status = main()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = _PIPE_CLOSED
    sys.stderr.flush()
    os._exit(status)  # results are flushed, and tearing JAX down outlasts a small count
