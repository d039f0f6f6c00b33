"""Runs a command in this process. `prefix` is its first words."""

import json

from jaxdag.cli import main


def run(prefix, capsys, *arguments):
    try:
        status = main([*prefix.split(), *map(str, arguments)])
    except SystemExit as stop:
        status = stop.code
    return status, *capsys.readouterr()


def printed(prefix, capsys, *arguments):
    status, out, _ = run(prefix, capsys, *arguments, "--json")
    assert status == 0
    return [json.loads(line) for line in out.splitlines()]
