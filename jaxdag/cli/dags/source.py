"""The options that give weights: a table to score, a score file, or symmetric weights."""

import argparse
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, get_args

from jaxdag import InputError, dags, io
from jaxdag.cli import arguments as shared
from jaxdag.cli import reading
from jaxdag.cli.knowledge import add_knowledge, read_knowledge
from jaxdag.dags import limits
from jaxdag.dags.limits import Verb
from jaxdag.dags.priors import Prior, PriorName, require_few_nodes
from jaxdag.dags.scoring.local import suits_exact_methods
from jaxdag.dags.scoring.model import ScoreName
from jaxdag.io.edge_odds import parse_edge_odds
from jaxdag.io.score_files import is_score_file
from jaxdag.io.tables.selection import Missing

_SCORE_FORMATS = ("jkl", "gobnilp")
_FOR_TABLES = ("score", "ess", "prior_mean", "standardize", "max_states", "ignore_case")
_FOR_COLUMNS = ("exclude", "states", "measured", "missing", "counts", "interventions")
_MOST_SETS_FOR_A_CHAIN = 2e7


def add_command(verbs: Any, name: str, summary: str, run: shared.Run) -> argparse.ArgumentParser:
    parser = shared.add_command(verbs, name, summary, run)
    parser.add_argument(
        "file", nargs="?", metavar="SOURCE", help="a table of data or a score file; - is stdin"
    )
    shared.add_limits(parser)
    reading.add_reading(parser, ("table", "dat", *_SCORE_FORMATS))

    add = parser.add_argument_group("the columns of a table").add_argument
    add("--exclude", action="append", metavar="COLUMN", help="leave it out; repeatable")
    add("--states", action="append", metavar="COLUMN", help="read it as states; repeatable")
    add("--measured", action="append", metavar="COLUMN", help="read it as numbers; repeatable")
    add("--missing", choices=get_args(Missing), help="drop such rows, or make a gap a state")
    add("--counts", metavar="COLUMN", help="it says how often each row was observed")
    add("--interventions", metavar="COLUMN", help="it names what each row set, as in a;b")

    add = parser.add_argument_group("scoring a table").add_argument
    summary = "default: bdeu for states, bge for measurements, bic-cg for both"
    add("--score", type=str.lower, choices=get_args(ScoreName), help=summary)
    add("--ess", type=float, help="equivalent sample size of bdeu and bge (default: 1)")
    add("--prior-mean", type=float, help="of bge (default: the sample mean)")
    summary = "bge divides each column by its standard deviation (default: yes)"
    add("--standardize", action=argparse.BooleanOptionalAction, help=summary)
    add("--max-states", type=int, metavar="K", help="of a column (default: 32)")

    summary = "keep only the parent sets that matter (default: where no exact method applies)"
    add("--prune", action=argparse.BooleanOptionalAction, help=summary)

    group = parser.add_argument_group("structure prior")
    group.add_argument(
        "--prior", choices=get_args(PriorName), help="default: uniform, or fair above 30 columns"
    )
    group.add_argument("--max-parents", type=int, metavar="K")
    add_knowledge(group)
    group.add_argument(
        "--edge-odds",
        action="append",
        default=[],
        metavar="[A,B,]X|FILE",
        help="a factor X on every edge, or on A -> B, or a matrix or table of them; repeatable",
    )

    add = parser.add_argument_group("symmetric weights, in place of SOURCE").add_argument
    add("--nodes", type=int, metavar="N", help="named 0, 1, ...")
    add("--weights", type=numbers, metavar="W0,W1,...", help="by number of parents (default: 1)")
    add("--edges", type=int, metavar="M", help="exactly this many")
    return parser


def numbers(text: str) -> list[float]:
    return [int(cell) if cell.strip().isdigit() else float(cell) for cell in text.split(",")]


@reading.notes_unless_refused()
def read_weights(arguments: argparse.Namespace, verb: Verb | None) -> dags.Scores | dags.Symmetric:
    """Reads the weights. A table that is too large for the method is refused before scoring."""
    if (arguments.file is None) == (arguments.nodes is None):
        raise InputError("give either a SOURCE or --nodes")
    weights: dags.Scores | dags.Symmetric
    if arguments.nodes is not None:
        weights = dags.Symmetric(arguments.nodes, **shared.picked(arguments, "weights", "edges"))
    else:
        _refuse(arguments, ("weights", "edges"), "--nodes")
        content = reading.read_bytes(arguments.file)
        if arguments.format not in _SCORE_FORMATS and (
            arguments.format or not is_score_file(content)
        ):
            keys = ("format", "header", "separator", "row_names", *_FOR_COLUMNS)
            options = shared.picked(arguments, *keys)
            table = io.parse_table(content, **options)
            return _scored(table, arguments, verb)
        weights = io.parse_scores(content)
    _refuse(arguments, (*_FOR_TABLES, *_FOR_COLUMNS, "prune"), "a table of data")
    return weights.with_prior(**_prior(arguments, weights.labels))


def _scored(table: dags.Table, arguments: argparse.Namespace, verb: Verb | None) -> dags.Scores:
    prior = _prior(arguments, table.labels)
    prune = arguments.prune
    if verb is not None and not prune:
        prune = _needs_pruning(Prior.of(table.labels, **prior), arguments, verb) and prune is None
    options = shared.picked(arguments, *_FOR_TABLES) | shared.limits(arguments)
    return dags.score(table, **prior, **options, prune=prune)


def _needs_pruning(prior: Prior, arguments: argparse.Namespace, verb: Verb) -> bool:
    """Returns whether the chain will run on a table that is too wide to list in full."""
    job = (verb, prior.largest_part, prior.number_of_sets, arguments.max_memory)
    needs_exact = vars(arguments).get("integer") or vars(arguments).get("order_modular")
    if arguments.method not in ("auto", "gibbs") or needs_exact:
        limits.require_feasible(*job)
        return False
    if not suits_exact_methods(prior, arguments.max_memory):
        return True
    if arguments.method == "auto" and limits.is_feasible(*job):
        return False
    is_wide = len(prior.labels) > limits.MOST_NODES["count"]
    return is_wide or prior.number_of_sets > _MOST_SETS_FOR_A_CHAIN


def _refuse(arguments: argparse.Namespace, keys: Sequence[str], place: str) -> None:
    for key in shared.picked(arguments, *keys):
        raise InputError(f"--{key.replace('_', '-')} applies only to {place}")


def _prior(arguments: argparse.Namespace, labels: Sequence[Hashable]) -> dict[str, Any]:
    every = 1.0
    own: dict[tuple, float] = {}
    for text in arguments.edge_odds:
        if "," not in text and Path(text).exists():
            with reading.naming_file(text):
                own |= parse_edge_odds(reading.read_bytes(text), labels)
            continue
        edge, _, number = text.rpartition(",")
        try:
            if edge:
                own[tuple(shared.labels_in(edge, labels))] = float(number)
            else:
                every = float(number)
        except ValueError:
            raise InputError(
                f"--edge-odds must end in a number, or name a file, got {text!r}"
            ) from None
    require_few_nodes(len(labels) if own else 0)
    return shared.picked(arguments, "prior", "max_parents") | {
        **read_knowledge(arguments, labels),
        "edge_odds": {(a, b): every for a in labels for b in labels} | own if own else every,
    }
