"""The command line: it parses, calls and prints."""

import argparse
import gc
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NoReturn

from jaxdag import JaxdagError, use_device
from jaxdag._runtime import placement
from jaxdag.cli.hosts import joined
from jaxdag.cli.output import BAD_INPUT, INTERRUPTED, exit_status, print_error, printing_notes
from jaxdag.cli.overwriting import require_safe_outputs
from jaxdag.cli.streams import deferring_write_errors, prepare_streams

_PIPE_CLOSED = 141
_FAMILIES = ("orders", "dags", "mec", "mixing")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: error: {message}\n")


class _Version(argparse.Action):
    """Looks the version up only when asked, since that takes longer than a small count."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> NoReturn:  # type: ignore[override]
        from importlib.metadata import version

        print(f"jaxdag {version('jaxdag')}")
        parser.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    summary = "count and sample linear extensions, DAGs and Markov equivalence classes"
    parser = _Parser(prog="jaxdag", description=summary)
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    arguments = sys.argv[1:] if arguments is None else arguments
    # Loading all families would take longer than a small job.
    for family in [name for name in _FAMILIES if name in arguments[:1]] or _FAMILIES:
        importlib.import_module(f"jaxdag.cli.{family}").add_to(commands)
    options = parser.parse_args(arguments)
    try:
        require_safe_outputs(options)
        has_figure = vars(options).get("plot") or vars(options).get("plot_graph")
        for_a_figure = deferring_write_errors() if has_figure else nullcontext()
        with printing_notes(), _on_device(options), joined(options), for_a_figure:
            return options.run(options)
    except JaxdagError as error:
        print_error(f"{options.file}: {error}" if vars(options).get("file") else str(error))
        return exit_status(error)
    except MemoryError:
        print_error("the job ran out of memory")
        return BAD_INPUT


def _on_device(options: argparse.Namespace) -> AbstractContextManager:
    return nullcontext() if options.device is None else use_device(options.device)


def run() -> NoReturn:
    """The process's entry point. Only here may global settings change."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", f"{cache}/jaxdag")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # others may share the GPU
    placement.start_gpu_on_demand()
    warnings.filterwarnings("ignore", r"Error \w+ persistent compilation cache")  # only saves time
    gc.set_threshold(1_000_000)  # collections take a quarter of the time of importing JAX
    prepare_streams()
    try:
        try:
            status = main()
        except SystemExit as stop:  # argparse's
            status = int(stop.code or 0)
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = _PIPE_CLOSED
    except OSError as error:
        print_error(f"{error.filename or 'cannot write the results'}: {error.strerror or error}")
        status = BAD_INPUT
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status)  # tearing JAX down outlasts a small count
