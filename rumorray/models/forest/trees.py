"""A random forest as plain arrays, which are saved without pickle and scored without scikit-learn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rumorray.data.arrays import Floats, Ints, offsets_of
from rumorray.models.forest.spec import ForestSettings
from rumorray.models.state import Array

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees, end to end."""

    roots: Array
    feature: Array  # negative at a leaf
    threshold: Array
    children: Array  # for a value up to the threshold, and for one above it
    shares: Array  # of each class

    @classmethod
    def grow(cls, rows: Floats, targets: Ints, classes: int, settings: ForestSettings, seed: int) -> Self:
        from sklearn.ensemble import RandomForestClassifier  # a second to import, which scoring is spared

        grown = RandomForestClassifier(settings.trees, min_samples_leaf=settings.leaf_size, random_state=seed)
        trees = [estimator.tree_ for estimator in grown.fit(rows, targets).estimators_]
        sizes = np.array([tree.node_count for tree in trees])
        roots = offsets_of(sizes)[:-1]
        children = np.concatenate([np.column_stack([tree.children_left, tree.children_right]) for tree in trees])
        shares = np.zeros((sizes.sum(), classes), dtype=np.float32)
        shares[:, grown.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(
            roots,
            np.concatenate([tree.feature for tree in trees]),
            np.concatenate([tree.threshold for tree in trees]),
            children + np.repeat(roots, sizes)[:, None],
            shares,
        )

    def probabilities(self, rows: Floats) -> Floats:
        # The thresholds lie between float32 values, as scikit-learn saw them.
        distinct, place = np.unique(rows.astype(np.float32), axis=0, return_inverse=True)
        blocks = np.split(distinct, range(_ROWS_AT_ONCE, len(distinct), _ROWS_AT_ONCE))
        means = [self.shares[self._leaves(block)].mean(axis=0, dtype=np.float64) for block in blocks]
        return np.concatenate(means)[place.ravel()]

    def _leaves(self, rows: Floats) -> Ints:
        """Trees by rows: where each row ends in each tree. All descend together, a level a pass."""
        nodes = np.repeat(self.roots, len(rows))
        moving = np.arange(len(nodes))
        while len(moving := moving[self.feature[nodes[moving]] >= 0]):
            here = nodes[moving]
            above = rows[moving % len(rows), self.feature[here]] > self.threshold[here]
            nodes[moving] = self.children[here, above.astype(np.intp)]
        return nodes.reshape(len(self.roots), len(rows))
