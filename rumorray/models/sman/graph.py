"""The graph of users and their credibility, both from the training threads alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from rumorray.data.arrays import Ints, Mask, Ragged, offsets_of, ranges
from rumorray.data.corpus import Corpus
from rumorray.data.text import Vocabulary
from rumorray.data.users import authors, recurring_users
from rumorray.models.state import Array

RELIABLE, MIXED, UNRELIABLE = range(3)
NO_CREDIBILITY = -100  # what torch's cross-entropy leaves out


@dataclass(frozen=True, eq=False)
class UserGraph:
    """User 0 stands for everyone who is not known. The known ones follow."""

    known: Vocabulary
    credibility: Array
    # For each user: itself and those who answered or reposted it, strongest edge first.
    neighbours: Array
    offsets: Array
    weights: Array

    @classmethod
    def learn(cls, train: Corpus, unreliable_threads: Mask, least_threads: int, most_neighbours: int) -> Self:
        known = recurring_users(train, least_threads)
        users, count = authors(train, known) + 1, len(known) + 1
        edges = _normalised_edges(train, users, count)
        order = np.lexsort((-edges.data, edges.row))
        strongest = Ragged.from_rows(order, edges.row[order], count).head(most_neighbours)
        neighbours, weights = edges.col[strongest.values].astype(np.int64), edges.data[strongest.values]
        credibility = _credibility(users, unreliable_threads[train.thread_of], count)
        return cls(known, credibility, neighbours, strongest.offsets, weights.astype(np.float32))

    def users_of(self, threads: Corpus) -> Ints:
        """The user of each post."""
        return authors(threads, self.known) + 1

    def edges_of(self, users: Ints) -> Ragged:
        """Positions in `neighbours` and `weights`."""
        starts, lengths = self.offsets[users], self.offsets[users + 1] - self.offsets[users]
        return Ragged(ranges(starts, lengths), offsets_of(lengths))


def _normalised_edges(train: Corpus, users: Ints, count: int) -> sparse.coo_array:
    """Counts from parent to child, plus the identity, scaled by the square roots of row and column sums."""
    linked = (train.parents >= 0) & (users > 0) & (users[train.parents] > 0)
    pairs = users[train.parents[linked]], users[linked]
    counts = (sparse.csr_array((np.ones(linked.sum()), pairs), shape=(count, count)) + sparse.eye_array(count)).tocoo()
    counts.data /= np.sqrt(counts.sum(axis=1)[counts.row] * counts.sum(axis=0)[counts.col])
    return counts


def _credibility(users: Ints, unreliable_posts: Mask, count: int) -> Ints:
    bad, good = (np.bincount(users[posts], minlength=count) > 0 for posts in (unreliable_posts, ~unreliable_posts))
    credibility = np.where(bad, np.where(good, MIXED, UNRELIABLE), RELIABLE)
    credibility[0] = NO_CREDIBILITY
    return credibility
