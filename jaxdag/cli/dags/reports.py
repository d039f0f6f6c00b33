"""Prints the results of `jaxdag dags`. Every result that is not proven says so."""

import argparse
import dataclasses
import math
from typing import Any

from jaxdag import dags
from jaxdag.cli.arguments import save_figure
from jaxdag.cli.drawing import save_drawing
from jaxdag.cli.output import (
    EdgePrinter,
    count_as_json,
    exact_count_fields,
    print_fields,
    print_json,
    print_lines,
    print_note,
    probability_lines,
    scientific,
)
from jaxdag.dags.sources import Weights
from jaxdag.io.drawing import LIKELY, Drawing
from jaxdag.io.edge_list import edge_rows

Result = dags.DagCount | dags.Marginals | dags.Best | dags.Dags | dags.Features | dags.Effects

SHOWN_ABOVE = 0.01


def count(result: dags.DagCount, weights: Weights, arguments: argparse.Namespace) -> None:
    if arguments.json:
        error = {"standard_error": _finite(result.standard_error)}
        return print_json(count_as_json(result) | error | origin_as_json(result))
    if result.diagnostics is None:
        fields = exact_count_fields(result, weights.is_whole)
        if result.count is None:
            fields["rounding"] = f"at most {result.log_upper - result.log_count:.1e} in ln count"
    else:
        fields = {
            "count": f"about {scientific(result.log_count, 1)}",
            "ln count": f"{result.log_count:.2f}, standard error {result.standard_error:.2g}",
        }
    title = (f"{arguments.file}: " if arguments.file else "") + f"{len(weights.labels)} nodes"
    return print_fields(title, fields | ({} if result.proven else {"method": caveat(result)}))


def marginals(result: dags.Marginals, weights: Weights, arguments: argparse.Namespace) -> None:
    accuracy = "exact to" if result.diagnostics is None else "estimated error"
    footer = f"{accuracy} {result.error:.1e}" if result.proven else f"{accuracy} {result.error:.2g}"
    if arguments.json:
        errors = result.standard_error
        tables = {
            "edge_probability": result.edge_probability.tolist(),
            "standard_error": (0 * result.edge_probability if errors is None else errors).tolist(),
        }
        numbers = {key: getattr(result, key) for key in ("labels", "error", "log_count")}
        print_json(numbers | tables | origin_as_json(result))
    elif isinstance(weights, dags.Symmetric) and result.proven:
        print_lines([f"every edge: {result.edge_probability.max(initial=0):.6f}", footer])
    else:
        lines = probability_lines(result.edges(above := shown_above(arguments)))
        lines.append(f"{footer}; the others are at most {above:g}")
        print_lines(lines if result.proven else [*lines, caveat(result)])
    save_figure(arguments.plot, "edge_probabilities", result)
    draw_likely_edges(result, arguments)


def shown_above(arguments: argparse.Namespace) -> float:
    return SHOWN_ABOVE if arguments.above is None else arguments.above


def draw_likely_edges(
    result: dags.Marginals | dags.Features, arguments: argparse.Namespace
) -> None:
    if arguments.plot_graph:
        above = LIKELY if arguments.above is None else arguments.above
        save_drawing(arguments.plot_graph, Drawing.of_marginals(result, above))


def best(result: dags.Best, _: Weights, arguments: argparse.Namespace) -> None:
    """Without `--json` it is an edge list, for `jaxdag mec` and `jaxdag orders` to read."""
    if arguments.json:
        dag = {"score": result.score, "edges": result.edges, "labels": result.labels}
        print_json(dag | origin_as_json(result))
    else:
        comments = [f"# score {result.score:.6f}", *[f"# {caveat(result)}"] * (not result.proven)]
        print_lines([*comments, *edge_rows(result.edges, result.labels)])
    if arguments.plot_graph:
        from jaxdag import mec

        save_drawing(arguments.plot_graph, Drawing.of_graph(mec.as_graph(result)))


def samples(drawn: dags.Dags, _: Weights, arguments: argparse.Namespace) -> None:
    if isinstance(drawn, dags.WeightedDags):
        for edges, weight in zip(drawn, drawn.weights.tolist(), strict=True):
            if arguments.json:
                print_json({"weight": weight, "edges": edges})
            else:
                print_lines([f"{weight:.3e}  " + ", ".join(f"{a} -> {b}" for a, b in edges)])
    else:
        printer = EdgePrinter(drawn.labels, arguments.json)
        printer.print_all(map(drawn.edge_indices, range(len(drawn))))
    if isinstance(drawn, dags.WeightedDags) or drawn.diagnostics is not None:
        print_note(f"effective sample size {drawn.effective_size:.1f}")
    if not drawn.proven:
        print_note(caveat(drawn))
    if arguments.seed is None and drawn.diagnostics is None:
        print_note(f"seed {drawn.seed}")


def origin_as_json(result: Result) -> dict[str, Any]:
    """Returns the keys that say how far a result can be trusted."""
    keys: dict[str, Any] = {"method": result.method, "proven": result.proven}
    if result.diagnostics is not None:
        found = dataclasses.asdict(result.diagnostics)
        found["r_hat"] = _finite(result.diagnostics.r_hat)
        keys |= {"seed": result.seed, "diagnostics": found}
    return keys


def caveat(result: Result) -> str:
    """Says in one line why a result is not proven."""
    if (run := result.diagnostics) is None:
        return "not proven: the parent sets were pruned"
    if run.replicas_at_best is not None:
        verdict = f"{run.replicas_at_best} of {run.replicas} replicas reached this score"
    else:
        verdict = f"{run.replicas} replicas, R-hat at most {run.r_hat:.3f}"
    state = "" if run.converged else ", stopped before it converged"
    return f"not proven: {result.method} with {verdict}, seed {result.seed}{state}"


def _finite(value: float | None) -> float | None:
    """JSON has no infinity."""
    return value if value is not None and math.isfinite(value) else None
