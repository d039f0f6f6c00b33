import numpy as np
import pytest

from jaxdag import dags
from jaxdag.dags import limits
from tests.dags import reference


@pytest.mark.parametrize("kind", reference.KINDS)
def test_parts_give_what_the_whole_does(kind, monkeypatch):
    table = reference.random_table(4, kind, 2)
    table[:2, 4:] = -np.inf  # the nodes 0 and 1 are an earlier tier
    logs, whole = reference.log_weights_of_all(table), reference.scores_from(table)
    expected = dags.count(whole), dags.marginals(whole), dags.best(whole)
    monkeypatch.setattr(limits, "ALWAYS_IN_ONE_PIECE", 0)
    scores = reference.scores_from(table)
    assert len(scores.strong_parts) > 1
    count, marginals = dags.count(scores), dags.marginals(scores)
    assert count.log_lower <= expected[0].log_count <= count.log_upper < count.log_lower + 1e-8
    assert marginals.edge_probability == pytest.approx(expected[1].edge_probability, abs=1e-10)
    assert dags.best(scores).score == expected[2].score
    reference.assert_distribution(dags.sample(scores, 20_000, key=0), logs)


def test_tiers_keep_a_wide_job_exact():
    backwards = [(a, b) for a in range(66) for b in range(66) if a // 3 > b // 3]
    scores = dags.Scores.unit(range(66), max_parents=1, forbidden=backwards)
    # A tier is a forest on 3 nodes, whose roots each have no parent or one of the earlier nodes.
    roots = [1 + 3 * tier for tier in range(22)]
    expected = np.prod([r * (r + 3) ** 2 for r in roots], dtype=object)
    assert dags.count(scores, integer=True).count == expected
    marginals = dags.marginals(scores)
    assert (marginals.proven, marginals.method) == (True, "exact")
    assert marginals.to_pandas().loc[64, 65] == pytest.approx(1 / 67)
    reference.assert_acyclic(dags.sample(scores, key=0).adjacency[0])
