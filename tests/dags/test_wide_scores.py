import numpy as np
import pytest

from jaxdag import InputNote, TimeLimitError, dags, io
from jaxdag.dags import bitmasks, pruning
from tests.dags import reference

SCORES = ["bdeu", "k2", "bic", "bge", "bic-g"]


@pytest.mark.parametrize("name", SCORES)
def test_the_search_scores_as_the_full_lists_do_and_loses_little(name):
    rows = reference.simulated_rows(9, 400, 3)
    rows[:, 4] += 3 * (rows[:, 2] == 0)
    options = {"prior": "fair", "required": [(0, 5)], "forbidden": [(1, 2)], "edge_odds": 0.5}
    full, pruned = (dags.score(rows, name, prune=own, **options) for own in (False, True))
    assert pruned.number_of_sets < 0.6 * full.number_of_sets
    dense = full.to_dense()
    for node, (sets, logs) in enumerate(zip(pruned.parent_sets, pruned.log_weights, strict=True)):
        assert logs == pytest.approx(dense[node, sets], abs=1e-7)
    whole, part = dags.marginals(full), dags.marginals(pruned)
    assert -1e-9 < whole.log_count - part.log_count < 0.01
    assert (whole.proven, part.proven, dags.best(pruned).proven) == (True, False, False)


def test_a_parity_among_60_columns_is_found():
    rows = np.random.default_rng(0).integers(0, 2, (300, 60))
    rows[:, 31] = rows[:, 57] ^ rows[:, 3]
    with pytest.warns(InputNote, match="'fair'"):
        scores = dags.score(rows)
    for child, parents in (31, (3, 57)), (3, (31, 57)), (57, (3, 31)):
        assert scores.local(child, parents) == scores.log_weights[child].max()


def test_the_closing_comments_of_a_score_file_survive_an_editor():
    lines = [
        "1",
        "0 1",
        "-2.5 0",
        "#\xa0Pruned: small sets",
        ' #labels:\xa0["a b"]',
        "# checked",
        "# twice",
    ]
    scores = io.parse_scores("\n".join(lines))
    assert (scores.is_pruned, tuple(scores.labels)) == (True, ("a b",))


@pytest.mark.parametrize("name", ["bdeu", "bge"])
@pytest.mark.parametrize("prune", [False, True])
def test_more_than_63_columns_in_memory_and_in_files(name, prune, tmp_path):
    rows = reference.simulated_rows(70, 200, 1)
    scores = dags.score(rows, name, prior="uniform", max_parents=1 + prune, prune=prune)
    for node in 2, 69:
        parents = scores.labels_in(int(scores.parent_sets[node][-1]))
        small = dags.score(rows[:, [node, *parents]], name).local(0, range(1, 1 + len(parents)))
        assert scores.local(node, parents) == pytest.approx(small, abs=1e-8)
    io.write_scores(scores, tmp_path / "wide.jkl")
    back = io.read_scores(tmp_path / "wide.jkl")
    assert back.is_pruned == prune
    assert all(map(np.array_equal, back.parent_sets, scores.parent_sets))
    assert all(map(np.array_equal, back.log_weights, scores.log_weights))


@pytest.mark.parametrize("size", [15, 40, 70])
@pytest.mark.parametrize("has_exponents", [False, True])
def test_a_score_file_has_short_digits_and_the_best_sets_first(size, has_exponents, tmp_path):
    rng = np.random.default_rng(size)
    sets = [0, *(1 << parent for parent in range(1, size)), (1 << size) - 2]
    logs = rng.uniform(-9, -1, len(sets)) * 10.0 ** rng.integers(-4, 15, len(sets))
    extremes = [5e-324, 1e16, -3e-5] if has_exponents else [1e-4]
    logs[::2] = np.resize([-0.0, -12.0, -12.0, 0.1, *extremes], len(logs[::2]))
    others = [[]] * (size - 1)
    scores = dags.Scores.from_arrays(range(size), [sets, *others], [logs, *others])
    io.write_scores(scores, path := tmp_path / "scores.jkl")
    lines = [
        " ".join(map(repr, [log, bits.bit_count(), *scores.labels_in(bits)]))
        for log, bits in sorted(zip(logs.tolist(), sets, strict=True), key=lambda own: -own[0])
    ]
    lines = [str(size), f"0 {len(sets)}", *lines, *(f"{node} 0" for node in range(1, size))]
    assert path.read_text() == "\n".join(lines) + "\n"


def test_pruning_keeps_exactly_the_sets_that_no_subset_beats():
    sets, logs = np.arange(128), np.random.default_rng(0).normal(size=128) * 8
    best = np.where(sets[:, None] & sets == sets, logs, -np.inf).max(axis=1)
    kept = pruning.undominated(bitmasks.as_members(sets, 7), logs, 7)
    assert np.array_equal(kept, logs >= best - pruning.MARGIN)


def test_scoring_stops_at_its_time_limit():
    with pytest.raises(TimeLimitError):
        dags.score(reference.simulated_rows(200, 500, 1), time_limit=0.01)
