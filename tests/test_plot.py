import io
import itertools

import pytest

from jaxdag import dags, mec, orders, plot


@pytest.mark.parametrize("size", [10, 120])
def test_a_hasse_diagram_shows_every_label_and_cover_without_overlap(size):
    poset = orders.families.random_dag(size, 3, key=0)
    figure = plot.hasse(poset)
    figure.savefig(io.BytesIO())
    [axes] = figure.axes
    texts = {int(text.get_text()): text for text in axes.texts}
    assert sorted(texts) == list(range(size))
    assert len(axes.collections[0].get_segments()) == len(poset.covers)
    assert all(texts[a].get_position()[1] < texts[b].get_position()[1] for a, b in poset.covers)
    boxes = [text.get_bbox_patch().get_window_extent() for text in axes.texts]
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_the_heat_map_is_in_order_of_expected_rank():
    result = orders.marginals({"late": [], "early": ["late"], "free": []})
    axes = plot.rank_probabilities(result).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["early", "free", "late"]
    assert axes.images[0].get_array()[0].tolist() == pytest.approx([2 / 3, 1 / 3, 0])


def test_the_empty_poset():
    for figure in (plot.hasse([]), plot.rank_probabilities(orders.marginals([]))):
        figure.savefig(picture := io.BytesIO())
        assert picture.getvalue().startswith(b"\x89PNG")


def test_a_graph_of_50_nodes_is_readable():
    dag = dags.sample(dags.Symmetric(50, max_parents=3, edges=70), key=0).to_networkx()
    figure = plot.graph(result := mec.marginals(dag))
    figure.savefig(io.BytesIO(), format="svg")
    [axes] = figure.axes
    nodes = {int(text.get_text()): text for text in axes.texts[:50]}
    assert (len(nodes), len(axes.texts), len(axes.lines)) == (50, 120, 70)
    boxes = [text.get_bbox_patch().get_window_extent() for text in nodes.values()]
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
    for parent, child, _ in result.edges(0.5):
        assert nodes[parent].get_position()[1] < nodes[child].get_position()[1]


def test_a_graph_may_be_empty_or_cyclic_and_its_labels_stay_text():
    for subject in [], [("$a$", "b"), ("b", r"$\x$"), (r"$\x$", "$a$")]:
        figure = plot.graph(subject)
        figure.savefig(io.BytesIO())
        assert len(figure.axes[0].lines) == len(subject)
