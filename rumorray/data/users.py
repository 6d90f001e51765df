"""Who takes part in threads. Of Twitter15's 480,000 users, few are seen often enough to learn anything about."""

import numpy as np

from rumorray.data.arrays import Ints, positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.text import Vocabulary

MOST_USERS = 50_000  # a model pays at every step for each user that has a vector


def recurring_users(train: Corpus, least_threads: int, most: int = MOST_USERS) -> Vocabulary:
    """The users who post, reply or repost in at least that many threads; of too many, those in the most."""
    everyone = train.column("publisher").drop_null().unique()
    users = positions_in(train.column("publisher"), everyone)
    threads = np.bincount(users[first_appearances(train, users)], minlength=len(everyone))
    busiest = np.argsort(-threads, kind="stable")[: min(most, (threads >= least_threads).sum())]
    return Vocabulary(everyone.take(np.sort(busiest)).to_pylist())


def authors(corpus: Corpus, known: Vocabulary) -> Ints:
    """The number of each post's user, or -1 for one that is not known."""
    return positions_in(corpus.column("publisher"), known.array)


def first_appearances(corpus: Corpus, users: Ints) -> Ints:
    """The rows, in order, where a known user first takes part in a thread."""
    rows = np.flatnonzero(users >= 0)
    pairs = users[rows] * len(corpus) + corpus.thread_of[rows]
    return np.sort(rows[np.unique(pairs, return_index=True)[1]])
