"""Forests held as arrays of parent positions, where a root's parent is -1.

Each function jumps pointers, so a chain of depth d costs log d passes and no recursion.
"""

import numpy as np

from rumorray.data.arrays import Ints, Mask


def nearest_marked(parents: Ints, marked: Mask) -> Ints:
    """For each node, itself if marked, else its nearest marked ancestor, else -1."""
    # One extra slot makes -1 point at itself.
    pointer = np.append(np.where(marked, np.arange(len(parents)), parents), -1)
    for _ in range(len(parents).bit_length()):
        further = pointer[pointer]
        if np.array_equal(further, pointer):
            break
        pointer = further
    # Nodes in a cycle end on an unmarked node.
    return np.where(np.append(marked, False)[pointer], pointer, -1)[:-1]


def depths(parents: Ints) -> Ints:
    """Each node's distance from its root."""
    pointer = np.append(parents, -1)
    depth = (pointer >= 0).astype(np.int64)
    while (pointer >= 0).any():
        depth += depth[pointer]
        pointer = pointer[pointer]
    return depth[:-1]
