"""Refuses a command whose output files would destroy something, before any work is done."""

import argparse
import itertools
from pathlib import Path

from jaxdag import InputError
from jaxdag._runtime.files import is_open_as, open_descriptor

_OTHER_INPUTS = ("knowledge", "require_file", "forbid_file", "edge_odds")


def require_safe_outputs(arguments: argparse.Namespace) -> None:
    """Every option of the type `output_path` counts as an output."""
    options = vars(arguments)
    outputs = {
        f"--{key.replace('_', '-')}": path
        for key, path in options.items()
        if isinstance(path, Path)
    }
    inputs = options.get("files") or [options.get("file"), options.get("strengths")]
    inputs = [*inputs, *(name for key in _OTHER_INPUTS for name in options.get(key) or ())]
    for option, path in outputs.items():
        if path.is_file() and any(_is_input(path, name) for name in inputs if name):
            raise InputError(f"{option} {path} would replace the input")
        # Scores are text, and can go after whatever the stream already holds.
        if option != "--output" and path.is_file() and open_descriptor(path) is not None:
            raise InputError(f"{option} {path} is also where the command's output goes")
    if "-" in inputs and "--output" in outputs and _holds_other_data(outputs["--output"]):
        raise InputError(
            f"--output {outputs['--output']} holds no scores, and may be where stdin comes from: "
            "choose another file, or delete it first"
        )
    for (first, one), (second, other) in itertools.combinations(outputs.items(), 2):
        if one.resolve() == other.resolve():
            raise InputError(f"{first} and {second} name the same file")
    checkpoint = outputs.get("--checkpoint")
    if checkpoint and checkpoint.exists() and not checkpoint.is_file():
        raise InputError(f"--checkpoint {checkpoint} must be a regular file")


def _holds_other_data(path: Path) -> bool:
    from jaxdag.io.score_files import is_score_file  # loads `dags`, which only `--output` needs

    if not path.is_file() or open_descriptor(path) is not None:
        return False
    with path.open("rb") as file:
        return bool(head := file.read(2**16)) and not is_score_file(head)


def _is_input(path: Path, name: str) -> bool:
    if name == "-":
        return is_open_as(path, 0)
    return Path(name).exists() and path.samefile(name)
