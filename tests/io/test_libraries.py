"""The real objects and files of other libraries. These tests need the extra `libraries`."""

import numpy as np
import pandas as pd
import pytest

from jaxdag import InputError, dags, io, mec, orders
from tests.cli.running import printed
from tests.io.notes import notes

base = pytest.importorskip("pgmpy.base")
openpyxl = pytest.importorskip("openpyxl")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
pytest.importorskip("causallearn")

CHAIN, COLLIDER = [("a", "b"), ("b", "c")], [("a", "b"), ("c", "b")]


def test_pgmpy_dags_stand_for_their_class():
    assert mec.count(base.DAG(CHAIN)).count == mec.count(base.DAG(CHAIN).to_pdag()).count == 3
    assert orders.count(base.DAG(COLLIDER)).count == 2


def test_pgmpy_edge_marks_are_read():
    for graph in base.MAG([("a", "b", "-", ">"), ("b", "c", ">", "-")]), base.ADMG(COLLIDER):
        assert set(mec.as_graph(graph).directed) == set(COLLIDER)
        assert (mec.count(graph).count, orders.count(graph).count) == (1, 2)
    for graph in base.MAG([("a", "b", ">", ">")]), base.ADMG(bidirected_ebunch=[("a", "b")]):
        with pytest.raises(InputError, match="a <-> b"):
            mec.count(graph)


def test_a_pgmpy_pdag_is_read_as_it_was_edited():
    pdag = base.PDAG(undirected_ebunch=CHAIN)
    assert mec.count(pdag).count == 3
    pdag.remove_edge("a", "b")
    assert mec.count(pdag).count == 2
    assert mec.count(base.PDAG(directed_ebunch=CHAIN)).count == 1


@pytest.fixture(scope="module")
def chain():
    return np.random.default_rng(0).normal(size=(2000, 3)).cumsum(axis=1)


def test_causal_learn_pc_and_ges(chain):
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.search.ConstraintBased.PC import pc
    from causallearn.search.ScoreBased.GES import ges
    from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge

    found = pc(chain, show_progress=False)
    for result in found, found.G, found.G.graph, io.parse_graph(str(found.G)), ges(chain):
        assert mec.count(result).count == 3
    tiers = BackgroundKnowledge()
    for tier in range(3):
        tiers.add_node_to_tier(GraphNode(f"X{tier + 1}"), tier)
    found = pc(chain, background_knowledge=tiers, show_progress=False)
    for result in found, found.G, found.G.graph:
        assert mec.count(result).count == orders.count(result).count == 1


def test_causal_learn_dags_and_pags(chain):
    from causallearn.graph.Dag import Dag
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.search.ConstraintBased.FCI import fci

    dag = Dag(nodes := [GraphNode(name) for name in "ab"])
    dag.add_directed_edge(*nodes)
    assert (mec.count(dag).count, orders.as_poset(dag).covers) == (2, (("a", "b"),))
    found = fci(chain, show_progress=False)
    for result in found, found[0]:
        with pytest.raises(InputError, match="X1 o-o X2 has a circle"):
            mec.count(result)


@pytest.fixture(params=["pandas", "polars", "pyarrow", "parquet", "xlsx"])
def stored(request, tmp_path):
    """Turns a dict of columns into a data frame or a file."""

    def store(columns):
        makers = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}
        if request.param in makers:
            return makers[request.param](columns)
        frame, path = pd.DataFrame(columns), tmp_path / f"table.{request.param}"
        (frame.to_parquet if request.param == "parquet" else frame.to_excel)(path)
        return path

    return store


def test_every_table_gives_the_answer_of_its_text(stored):
    edges = {"from": [1, 2, 3, 5], "to": [2, 3, 4, None]}
    assert orders.count(io.read_poset(stored(edges))).count == 5
    kinds = {"from": ["a", "b"], "to": ["b", "c"], "directed": [True, False]}
    assert io.read_graph(stored(kinds)) == mec.Graph.from_edges(CHAIN[:1], CHAIN[1:])
    tasks = {"task": ["a", "b", "c"], "predecessors": [None, "a", "a;b"]}
    assert io.read_poset(stored(tasks)) == orders.as_poset(CHAIN)
    laptops = {"id": [1, 2], "model": ["A", "B"], "price": [1.125, 950.0]}
    assert io.read_indicators(stored(laptops), minimize=["price"]).poset.covers == (("A", "B"),)
    data = {"a": list("xxyy"), "b": [0, 0, 1, 1]}
    scores = dags.score(stored({"id": [1, 2, 3, 4]} | data))
    assert np.array_equal(scores.log_weights, dags.score(data).log_weights)
    with pytest.raises(InputError, match="row 2.*column 'b': a value is missing"):
        dags.score(stored(data | {"b": [0, None, 1, 1]}))


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_frames_go_in_as_they_are(make):
    assert orders.as_poset(make({"to": ["b", "c"], "from": ["a", "b"]})) == orders.as_poset(CHAIN)
    assert orders.count(make({"task": [1, 2, 3], "deps": [[], [1], [1]]})).count == 2
    assert mec.count(CHAIN, required=make({"from": ["a"], "to": ["b"]})).count == 1
    assert orders.dominance(make({"x": [1, 2], "y": [3, 4]})).poset.covers == ((1, 0),)


def test_the_categories_of_every_library_count(tmp_path):
    a, b = list("xxyy"), list("ppqq")
    frame = pd.DataFrame({"a": pd.Categorical(a, list("xyz")), "b": b})
    frame.to_parquet(tmp_path / "data.parquet")
    enum = pl.DataFrame({"a": pl.Series(a, dtype=pl.Enum(list("xyz"))), "b": b})
    for data in frame, pa.table(frame), enum, tmp_path / "data.parquet":
        assert dags.count(dags.score(data)).log_count == pytest.approx(-5.700701, abs=1e-6)
    shared = pl.DataFrame({"a": a, "b": b}).cast(pl.Categorical)
    assert dags.count(dags.score(shared)).log_count == pytest.approx(-4.745889, abs=1e-6)


def test_a_workbook_as_people_lay_it_out(tmp_path, capsys):
    book = openpyxl.Workbook()
    page = book.active
    for row in ["Plan"], [], ["Task", "Days", "Predecessors"], [1, 3], [2, 1, 1], [3, 2, "1, 2"]:
        page.append([None, *row])
    book.create_sheet("Notes", 0).append(["later"])
    book.save(path := tmp_path / "plan.xlsx")
    with notes() as found:
        assert io.read_poset(path).covers == (("1", "2"), ("2", "3"))
    assert ["Notes" in found[0], "Plan" in found[1], "Days" in found[2]] == [True] * 3
    assert printed("orders count", capsys, path)[0]["count"] == "1"
    with pytest.raises(InputError, match="damaged or cut short"):
        io.parse_poset(path.read_bytes()[:-40])


def test_results_go_into_pgmpy():
    import pandas as pd

    table = pd.DataFrame({"a": [0, 1] * 20, "b": [0, 1] * 20, "c": [0, 0, 1, 1] * 10})
    scores = dags.score(table, tiers=["a", "b", "c"])
    for result in (
        dags.best(scores),
        dags.sample(scores, key=0),
        mec.sample(dags.best(scores), required=[("a", "b")]),
    ):
        network = result.to_pgmpy().fit(table)
        assert (list(network.nodes), list(network.edges)) == (list("abc"), [("a", "b")])
        assert network.get_cpds("b").values.tolist() == [[1, 0], [0, 1]]
    assert (
        type(dags.best(scores).to_pgmpy(gaussian=True)).__name__ == "LinearGaussianBayesianNetwork"
    )
