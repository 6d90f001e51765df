"""The training posts that a model keeps, from which publisher records draw."""

from dataclasses import dataclass
from typing import Self

from rumorray.data.arrays import Ragged
from rumorray.data.corpus import Corpus
from rumorray.data.history import Bylines, History, Records, publisher_records
from rumorray.data.text import Vocabulary, source_words
from rumorray.models.state import Array


@dataclass(frozen=True, eq=False)
class Archive:
    vocabulary: Vocabulary
    most_words: int  # of a post
    bylines: Bylines
    words: Array
    offsets: Array

    @classmethod
    def learn(cls, train: Corpus, most_words: int) -> Self:
        vocabulary = Vocabulary.for_vectors(source_words(train), most_words)
        posts = vocabulary.encode(source_words(train)).head(most_words)
        return cls(vocabulary, most_words, Bylines.of(train), posts.values, posts.offsets)

    def encode(self, threads: Corpus) -> Ragged:
        return self.vocabulary.encode(source_words(threads)).head(self.most_words)

    def records(self, threads: Corpus, history: History) -> tuple[Records, Ragged]:
        """The threads' records, and the words of the posts that the records number."""
        posts = Ragged(self.words, self.offsets).followed_by(self.encode(threads))
        return publisher_records(Bylines.of(threads), self.bylines, history), posts
