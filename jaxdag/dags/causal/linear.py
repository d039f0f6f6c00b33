"""Draws total effects in linear Gaussian networks, from the posterior of the BGe model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jaxdag._runtime import progress
from jaxdag.dags.graph_features import relations
from jaxdag.dags.scoring.gaussian import NormalWishart


def draw_slopes(
    packed: NDArray[np.uint8],
    cause: int,
    posteriors: Sequence[NormalWishart],
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Returns one draw of the effect on every node for each DAG, as `[dags, nodes]`.

    `posteriors[v]` is for the rows in which v was not set. A total effect is the sum, over the
    directed paths, of the products of their coefficients.
    """
    is_ancestor, dags = relations.ancestors(packed), np.arange(len(packed))
    is_edge = relations.edges(packed)
    coefficients = np.zeros(is_edge.shape)  # [dags, child, parent]
    for node in np.flatnonzero(is_ancestor[:, cause].any(axis=0)).tolist():
        own = np.flatnonzero(is_ancestor[:, cause, node])
        parents, drawn = _draw_coefficients(is_edge[own, :, node], node, posteriors[node], rng)
        coefficients[own[:, None], node, parents] = drawn
    effects = np.zeros(packed.shape[:2])
    effects[:, cause] = 1
    for nodes in relations.topological_orders(is_ancestor).T:
        effects[dags, nodes] += np.einsum("dp,dp->d", coefficients[dags, nodes], effects)
    progress.advance(len(packed))
    return effects


def _draw_coefficients(
    is_parent: NDArray[np.bool_], node: int, posterior: NormalWishart, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Returns the parents and their coefficients, as `[dags, parents]`, padded with zeros.

    With the scale matrix R = UᵀU of a family, the variance is U_vv² / chi², and the coefficients
    are normal with the mean U_PP⁻¹ U_Pv and the covariance R_PP⁻¹ times that variance.
    """
    keys = np.packbits(is_parent, axis=1)
    rows = np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel()
    _, firsts, which = np.unique(rows, return_index=True, return_inverse=True)
    sizes = is_parent[firsts].sum(axis=1)
    parents = np.argsort(~is_parent[firsts], axis=1, kind="stable")[:, : sizes.max()]
    is_padding = np.arange(sizes.max()) >= sizes[:, None]

    # A padding column is a unit vector in a row of its own, and so has no share in the others.
    columns = np.column_stack([parents, np.full(len(parents), node)])
    family = posterior.root.T[columns] * ~np.pad(is_padding, ((0, 0), (0, 1)))[..., None]
    padding = np.eye(columns.shape[1], parents.shape[1]) * is_padding[:, None]
    upper = np.asarray(np.linalg.qr(np.concatenate([family, padding], axis=2).swapaxes(1, 2), "r"))
    inverse = np.linalg.inv(upper[:, :-1, :-1])

    deviation = abs(upper[which, -1, -1]) / np.sqrt(
        rng.chisquare(posterior.freedom + sizes[which] + 1)
    )
    noise = deviation[:, None] * rng.standard_normal(parents[which].shape)
    drawn = np.einsum("dij,dj->di", inverse[which], upper[which, :-1, -1] + noise)
    return parents[which], drawn * ~is_padding[which]
