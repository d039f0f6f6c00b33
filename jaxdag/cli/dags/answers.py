"""Prints the features and the causal effects of `jaxdag dags`."""

import argparse
from typing import Any

from jaxdag import dags
from jaxdag.cli.arguments import save_figure
from jaxdag.cli.dags.reports import caveat, draw_likely_edges, origin_as_json, shown_above
from jaxdag.cli.output import print_json, print_lines, print_note
from jaxdag.dags.sources import Weights

_WORDS = {
    "adjacent": ("adjacent", "", "--"),
    "cpdag": ("edge of the essential graph", "->", "--"),
    "ancestor": ("directed path", "~>", ""),
    "blanket": ("in each other's Markov blanket", "", "and"),
}


def features(result: dags.Features, _: Weights, arguments: argparse.Namespace) -> None:
    if arguments.json:
        keys = ("feature", "labels", "error", "delta", "samples", "seed")
        tables = {
            key: getattr(result, key) for key in ("probability", "undirected", "standard_error")
        }
        lists = {key: table.tolist() for key, table in tables.items() if table is not None}
        print_json({key: getattr(result, key) for key in keys} | lists | origin_as_json(result))
    else:
        above, (title, directed, undirected) = shown_above(arguments), _WORDS[result.feature]
        pairs = [(p, f"{a} {directed} {b}") for a, b, p in result.edges(above)]
        pairs += [(p, f"{a} {undirected} {b}") for a, b, p in result.undirected_edges(above)]
        digits = 3 if result.delta else 6
        lines = [f"{p:11.{digits}f}  {pair}" for p, pair in sorted(pairs, key=lambda own: -own[0])]
        footer = f"{_accuracy(result)}; the others are at most {above:g}"
        print_lines([f"probability  {title}", *lines, footer, *_caveats(result)])
    save_figure(arguments.plot, "feature_probabilities", result)
    draw_likely_edges(result, arguments)


def effects(result: dags.Effects, _: Weights, arguments: argparse.Namespace) -> None:
    if arguments.json:
        shared: dict[str, Any] = {"level": result.level, "error": result.error, "seed": result.seed}
        for record in result.records():
            print_json(record | shared | {"method": result.method, "proven": result.proven})
        for line in _caveats(result):
            print_note(line)
    else:
        style, lines = "10.4f" if result.has_states else "10.4g", []
        for row in result:
            numbers = "  ".join(f"{value:{style}}" for value in (row.mean, row.lower, row.upper))
            name = f"{row.effect} per unit of {row.cause}"
            if result.has_states:
                name = f"P({row.effect} = {row.effect_state} | do({row.cause} = {row.cause_state}))"
            lines.append(f"{numbers}  {row.nonzero:7.3f}  {name}")
        header = f"{'mean':>10}  {'lower':>10}  {'upper':>10}  nonzero  effect"
        footer = f"{100 * result.level:g}% intervals, if there are no hidden confounders"
        print_lines(
            [header, *lines, footer, f"probabilities {_accuracy(result)}", *_caveats(result)]
        )
    save_figure(arguments.plot, "effects", result)


def _accuracy(result: dags.Features | dags.Effects) -> str:
    if result.diagnostics is not None:
        return f"estimated to be within {result.error:.2g}"
    if not result.delta:
        return f"exact to {result.error:.1e}"
    origin = f"from {result.samples:,} samples with seed {result.seed}"
    return f"within {result.error:.2g} with probability {1 - result.delta:g}, {origin}"


def _caveats(result: dags.Features | dags.Effects) -> list[str]:
    return [] if result.proven else [caveat(result)]
