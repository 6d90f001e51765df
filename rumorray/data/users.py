"""Who takes part in threads. Of Twitter15's 480,000 users, few are seen often enough to learn anything about."""

import numpy as np

from rumorray.data.arrays import Ints, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.text import Vocabulary


def recurring_users(train: Corpus, least_threads: int) -> Vocabulary:
    """The users who post, reply or repost in at least that many threads."""
    everyone = train.column("publisher").drop_null().unique()
    users = positions_in(train.column("publisher"), everyone)
    threads = np.bincount(users[first_appearances(train, users)], minlength=len(everyone))
    return Vocabulary(everyone.filter(threads >= least_threads).to_pylist())


def authors(corpus: Corpus, known: Vocabulary) -> Ints:
    """The number of each post's user, or -1 for one that is not known."""
    return positions_in(corpus.column("publisher"), known.array)


def first_appearances(corpus: Corpus, users: Ints) -> Ints:
    """The rows, in order, where a known user first takes part in a thread."""
    rows = np.flatnonzero(users >= 0)
    pairs = users[rows] * len(corpus) + corpus.thread_of[rows]
    return np.sort(rows[np.unique(pairs, return_index=True)[1]])
