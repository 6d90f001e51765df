"""What GLAN reads of a thread, and how it is trained."""

from dataclasses import dataclass

import numpy as np
import torch

from rumorray.data.arrays import Ints, Ragged
from rumorray.data.corpus import Corpus
from rumorray.data.schema import REPLY
from rumorray.data.text import Vocabulary, post_terms
from rumorray.data.users import authors, first_appearances, recurring_users
from rumorray.models.glan.network import GlanBatch, GlanNetwork
from rumorray.models.glan.spec import GlanSettings
from rumorray.models.network import Batcher, NetworkModel
from rumorray.training.context import Context
from rumorray.training.padding import Padding
from rumorray.training.recipe import Recipe
from rumorray.training.text_cnn import distinct_words


@dataclass(frozen=True, eq=False)
class GlanFeatures:
    words: Vocabulary
    users: Vocabulary


class Glan(NetworkModel[GlanSettings, GlanFeatures]):
    features_type = GlanFeatures
    scoring_batch_size = 32
    network: GlanNetwork

    def learn_features(self, train: Corpus, context: Context) -> GlanFeatures:
        talk = train.conversation
        read = np.concatenate([talk.starts, self._first_replies(talk).values])
        words = Vocabulary.for_vectors(post_terms(talk).take(read), self.settings.most_words)
        return GlanFeatures(words, recurring_users(train, self.settings.least_threads))

    def encode(self, threads: Corpus) -> Batcher:
        talk = threads.conversation
        texts = self.features.words.encode(post_terms(talk)).head(self.settings.most_words)
        replies = self._first_replies(talk)
        users = authors(threads, self.features.users)
        joins = first_appearances(threads, users)
        edges = Ragged.from_rows(joins, threads.thread_of[joins], len(threads)).head(self.settings.most_users)
        closeness = (1 / (1 + np.fmax(threads.minutes, 0))).astype(np.float32)

        def batch(rows: Ints) -> GlanBatch:
            answers, links = replies.take(rows), edges.take(rows)
            source_words, source_texts = distinct_words(texts.take(talk.starts[rows]))
            reply_words, reply_texts = distinct_words(texts.take(answers.values))
            return GlanBatch(
                words=torch.from_numpy(np.concatenate([source_words, reply_words])),
                word_counts=(len(source_words), len(reply_words)),
                sources=source_texts,
                replies=reply_texts,
                reply_padding=Padding.of(answers.lengths),
                users=Ragged(users[links.values], links.offsets),
                closeness=closeness[links.values],
            )

        return batch

    def build_network(self) -> GlanNetwork:
        return GlanNetwork(self.settings, len(self.features.words), len(self.features.users), len(self.task.labels))

    def load_pretrained(self, context: Context) -> None:
        self.network.words.start_from_pretrained(self.features.words, context)

    def recipe(self) -> Recipe:
        chosen = self.settings
        return Recipe(
            chosen.epochs,
            chosen.batch_size,
            chosen.learning_rate,
            keep="dev_accuracy",
            first_checked_epoch=chosen.min_epochs,
            stop_after=chosen.patience,
            halve_after=max(chosen.patience // 2, 1),
        )

    def _first_replies(self, talk: Corpus) -> Ragged:
        rows = np.flatnonzero(talk.is_kind(REPLY) & talk.has("text"))
        return Ragged.from_rows(rows, talk.thread_of[rows], len(talk)).head(self.settings.most_replies)
