"""Batches of threads for graph models: each post's text, word counts, vector, parent, delay and user."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rumorray.data.arrays import Floats, Ints, Mask, offsets_of, ranges
from rumorray.data.corpus import Corpus
from rumorray.data.schema import REPOST
from rumorray.data.text import Vocabulary, post_terms
from rumorray.data.users import authors, recurring_users
from rumorray.errors import UserError


@dataclass(frozen=True, eq=False)
class Vocabularies:
    """The words and users that a model knows."""

    words: Vocabulary
    users: Vocabulary

    @classmethod
    def learn(cls, train: Corpus, *, words: int = 5000, users: int = 0) -> Self:
        """At most that many of the commonest words, and of the users seen in the most threads."""
        # A user of one thread would only name that thread.
        regulars = recurring_users(train, least_threads=2, most=users) if users else Vocabulary([])
        return cls(Vocabulary.learn(post_terms(train.conversation), size=words), regulars)


class ThreadBatcher:
    """From thread numbers to their batch. Give it `threads.conversation` to leave reposts out."""

    def __init__(self, threads: Corpus, known: Vocabularies, embed: Callable[[pa.Array], Floats] | None = None) -> None:
        self.threads, self.known, self.embed = threads, known, embed

    def __call__(self, rows: Ints) -> "ThreadBatch":
        return ThreadBatch(self, rows)

    @cached_property
    def counts(self) -> sparse.csr_array:
        return self.known.words.count(post_terms(self.threads))

    @cached_property
    def users(self) -> Ints:
        return authors(self.threads, self.known.users) + 1

    @cached_property
    def vectors(self) -> tuple[Floats, Ints]:
        """One for each distinct text, and each post's row among them."""
        if self.embed is None:
            raise UserError("A batch has vectors only with an encoder. Make the model a subclass of VectorModel.")
        texts = self.threads.column("text").fill_null("").dictionary_encode()
        has_text = pc.not_equal(texts.dictionary, "").to_numpy(zero_copy_only=False)
        return self.embed(texts.dictionary) * has_text[:, None], texts.indices.to_numpy()


class ThreadBatch:
    """Some threads as one graph. Posts are numbered from 0, thread after thread, each thread's source first.

    An attribute is computed when it is first read, so a model pays only for those that it uses.
    """

    def __init__(self, batcher: ThreadBatcher, rows: Ints) -> None:
        self._batcher, self._all, self._rows = batcher, batcher.threads, rows
        self.sizes: Ints = self._all.sizes[rows]
        self.sources: Ints = offsets_of(self.sizes)[:-1]
        self._posts = ranges(self._all.starts[rows], self.sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def thread_of(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def parents(self) -> Ints:
        """-1 for a source. A parent may stand after its child."""
        parents = self._all.parents[self._posts]
        return np.where(parents < 0, -1, parents - self._posts + np.arange(len(parents)))

    @cached_property
    def edges(self) -> Ints:
        """Parents in the first row and their children in the second, like torch_geometric's `edge_index`."""
        children = np.flatnonzero(self.parents >= 0)
        return np.stack([self.parents[children], children])

    @cached_property
    def texts(self) -> list[str | None]:
        texts: list[str | None] = self._all.column("text").take(self._posts).to_pylist()
        return texts

    @cached_property
    def counts(self) -> sparse.csr_array:
        """Posts by known words."""
        return self._batcher.counts[self._posts]

    @cached_property
    def vectors(self) -> Floats:
        """The encoder's vector of each post, or zeros for one without text."""
        distinct, row_of = self._batcher.vectors
        return distinct[row_of[self._posts]]

    @cached_property
    def events(self) -> Ints:
        """Each thread's event, numbered from 0 within the batcher's threads. A thread without one has its own."""
        return self._all.events[self._rows]

    @cached_property
    def minutes(self) -> Floats:
        """Each post's delay after its source, or NaN where either has no time."""
        return self._all.minutes[self._posts].astype(np.float32)

    @cached_property
    def users(self) -> Ints:
        """Each post's author among the known users, counted from 1. Anyone else is 0."""
        return self._batcher.users[self._posts]

    @cached_property
    def is_repost(self) -> Mask:
        mask: Mask = pc.equal(self._all.column("kind").take(self._posts), REPOST).to_numpy(zero_copy_only=False)
        return mask

    @cached_property
    def means(self) -> sparse.csr_array:
        """Threads by posts: `sparse_matmul(batch.means, states)` is the mean state of each thread's posts."""
        shares = (1 / self.sizes).astype(np.float32)[self.thread_of]
        return sparse.csr_array(
            (shares, np.arange(len(shares)), offsets_of(self.sizes)), shape=(len(self), len(shares))
        )
