"""A batch's posts in the order that lets a whole depth of every tree be computed at once."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from rumorray.data.arrays import offsets_of
from rumorray.data.trees import depths
from rumorray.training.batches import ThreadBatch
from rumorray.training.sparse import SparseRows


class Levels(NamedTuple):
    """Nodes by depth. In each level those with children come first."""

    counts: SparseRows  # of each node's words
    sizes: list[int]  # of each level
    inner_sizes: list[int]  # how many nodes of each level have children
    parents: Tensor  # each node's parent, by its place in the level above; 0 for a source
    leaves: Tensor  # thread after thread
    first_leaves: Tensor  # where each thread's start

    @classmethod
    def of(cls, batch: ThreadBatch) -> Self:
        parents, depth = batch.parents, depths(batch.parents)
        is_leaf = np.ones(len(parents), dtype=bool)
        is_leaf[batch.edges[0]] = False
        # Wordless leaves of one parent share a state, so the maximum needs only one. Deleted replies are such.
        blank = np.flatnonzero(is_leaf & (parents >= 0) & (np.diff(batch.counts.indptr) == 0))
        needed = np.ones(len(parents), dtype=bool)
        needed[blank] = False
        needed[blank[np.unique(parents[blank], return_index=True)[1]]] = True

        posts = np.flatnonzero(needed)
        posts = posts[np.argsort(2 * depth[posts] + is_leaf[posts], kind="stable")]
        node_of = np.zeros_like(parents)
        node_of[posts] = np.arange(len(posts))
        sizes = np.bincount(depth[posts])
        place = np.append(node_of - offsets_of(sizes)[depth], 0)
        leaves = np.flatnonzero(needed & is_leaf)
        return cls(
            SparseRows.of(batch.counts[posts]),
            sizes.tolist(),
            np.bincount(depth[~is_leaf], minlength=len(sizes)).tolist(),
            torch.from_numpy(place[parents[posts]]),
            torch.from_numpy(node_of[leaves]),
            torch.from_numpy(leaves.searchsorted(batch.sources)),
        )
