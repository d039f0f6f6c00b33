"""Background knowledge and experiments."""

import random

import networkx as nx
import pytest

from jaxdag import InputError, io, mec
from tests.cli.running import printed, run
from tests.mec import reference

PATH = mec.Graph.from_edges(undirected=[("a", "b"), ("b", "c")])
CLOSED = mec.meek_closure(PATH, required=[("a", "b")])


@pytest.mark.parametrize(
    "graph",
    [
        CLOSED,
        CLOSED.to_networkx(),
        mec.meek_closure(CLOSED),
        mec.meek_closure([("a", "b"), ("b", "c"), ("c", "b")]),
        mec.Graph.from_edges(CLOSED.directed, partially_directed=True),
        io.parse_graph("pdag { a -> b -> c }"),
        io.parse_graph("\n".join(nx.generate_gml(CLOSED.to_networkx()))),
        io.parse_graph("a b c\n0 -1 0\n1 0 -1\n0 1 0"),
    ],
)
def test_known_directions_are_kept(graph):
    assert (mec.count(graph).count, mec.count(graph).kind) == (1, "pdag")
    assert list(mec.iterate(graph)) == list(mec.sample(graph, 1, key=0)) == [list(CLOSED.directed)]
    assert mec.essential_graph(graph) == PATH


def test_a_dag_still_stands_for_its_class():
    assert (
        mec.count(CLOSED.directed).count == mec.count(mec.meek_closure(CLOSED.directed)).count == 3
    )


@pytest.mark.parametrize("options", [[], ["--dot"], ["--json"]])
def test_known_directions_survive_a_pipe(capsys, tmp_path, options):
    (path := tmp_path / "graph").write_text("a -- b -- c")
    path.write_text(run("mec essential", capsys, path, "--require", "a,b", *options)[1])
    assert printed("mec count", capsys, path)[0]["count"] == "1"
    assert printed("orders count", capsys, path)[0]["count"] == "1"


def assert_counts(dag, expected, **known):
    assert mec.count(dag, **known).count == len(expected)
    assert set(map(frozenset, mec.iterate(dag, **known))) == set(expected)
    if expected:
        assert set(map(frozenset, mec.sample(dag, 5, key=0, **known))) <= set(expected)
        shares = reference.edge_shares(len(dag), expected)
        assert abs(mec.marginals(dag, **known).edge_probability - shares).max() < 1e-13


def test_tiers_forbidden_edges_and_targets_against_their_definitions():
    source = random.Random(0)
    large = [members for members in reference.classes(5).values() if len(members) > 3]
    for members in source.sample(large, 100):
        truth = source.choice(members)
        dag = reference.graph_of(5, [truth])
        tier = {node: source.randrange(3) for node in source.sample(range(5), 3)}
        tiers = [[node for node in tier if tier[node] == number] for number in range(3)]
        forbidden = [tuple(source.sample(range(5), 2)) for _ in range(2)]
        allowed = [
            member
            for member in members
            if member.isdisjoint(forbidden)
            and all(tier.get(a, 0) <= tier.get(b, 3) for a, b in member)
        ]
        assert_counts(dag, allowed, tiers=tiers, forbidden=forbidden)

        targets = [source.sample(range(5), source.randint(1, 3)) for _ in range(2)]
        alike = [m for m in members if intervened(m, targets) == intervened(truth, targets)]
        assert_counts(dag, alike, targets=targets)
        essential = mec.essential_graph(dag, targets=targets)
        assert essential == reference.graph_of(5, alike)
        assert mec.count(essential, targets=targets).count == len(alike)


def intervened(dag, targets):
    """The skeleton and the v-structures of the DAG under each experiment."""
    cut = [[edge for edge in dag if edge[1] not in target] for target in targets]
    skeletons = list(map(reference.skeleton_of, cut))
    return skeletons, list(map(reference.v_structures, cut, skeletons))


def test_contradictions_are_named():
    collider = [("a", "b"), ("c", "b")]
    obstacle = mec.count(collider, tiers=["b", "a"]).obstacle
    assert obstacle == "a -> b is forbidden by the tiers, but the graph has it"
    assert "is forbidden" in mec.count(PATH, forbidden=[("a", "b"), ("b", "a")]).obstacle
    with pytest.raises(InputError, match="direction of a - b, but the graph leaves it open"):
        mec.count(PATH, targets=["a"])
    assert mec.count(PATH, targets=["a"], required=[("b", "a")]).count == 2
    with pytest.raises(InputError, match="'a' is in two tiers"):
        mec.count(PATH, tiers=[["a"], ["a", "b"]])
