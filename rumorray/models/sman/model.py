"""What SMAN reads of a thread, and how it is trained."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from rumorray.data.arrays import Ints, Ragged
from rumorray.data.corpus import Corpus
from rumorray.data.schema import SOURCE
from rumorray.models.archive import Archive
from rumorray.models.network import Batcher, NetworkModel
from rumorray.models.sman.graph import NO_CREDIBILITY, UserGraph
from rumorray.models.sman.network import Edges, SmanBatch, SmanNetwork
from rumorray.models.sman.spec import SmanSettings
from rumorray.training.context import Context
from rumorray.training.padding import Padding
from rumorray.training.recipe import Recipe
from rumorray.training.sparse import SparseRows
from rumorray.training.text_cnn import distinct_words


@dataclass(frozen=True, eq=False)
class SmanFeatures:
    archive: Archive
    graph: UserGraph


class Sman(NetworkModel[SmanSettings, SmanFeatures]):
    features_type = SmanFeatures
    network: SmanNetwork

    def learn_features(self, train: Corpus, context: Context) -> SmanFeatures:
        chosen = self.settings
        unreliable = np.array([label in chosen.unreliable or label == self.task.positive for label in train.labels])
        graph = UserGraph.learn(train, unreliable[train.targets], chosen.least_threads, chosen.most_neighbours)
        return SmanFeatures(Archive.learn(train, chosen.most_words), graph)

    def encode(self, threads: Corpus) -> Batcher:
        archive, graph = self.features.archive, self.features.graph
        sources, users = archive.encode(threads), graph.users_of(threads)
        records, posts = archive.records(threads, self.task.history)
        members = records.members.tail(self.settings.most_neighbours)
        spreaders = self._spreaders(threads, users)

        def batch(rows: Ints) -> SmanBatch:
            texts, own_records, crowd = sources.take(rows), members.take(records.record_of[rows]), spreaders.take(rows)
            words, padded_texts = distinct_words(texts)
            read = texts.followed_by(posts.take(own_records.values))
            read = read.followed_by(Ragged(words, np.arange(len(words) + 1)))
            shares = (1 / read.lengths[read.row_of]).astype(np.float32)
            authorship = (own_records.lengths[own_records.row_of] ** -0.5).astype(np.float32)
            publishers, edges = users[threads.starts[rows]], graph.edges_of(crowd.values)
            return SmanBatch(
                words=SparseRows.at(read, shares),
                sources=padded_texts,
                users=torch.from_numpy(np.concatenate([publishers, crowd.values, graph.neighbours[edges.values]])),
                records=Edges(torch.from_numpy(authorship), Padding.of(own_records.lengths)),
                spreaders=Padding.of(crowd.lengths),
                neighbours=Edges(torch.from_numpy(graph.weights[edges.values]), Padding.of(edges.lengths)),
                credibility=[self._credibility(publishers), self._credibility(crowd.values)],
            )

        return batch

    def build_network(self) -> SmanNetwork:
        words, users = len(self.features.archive.vocabulary), len(self.features.graph.credibility)
        return SmanNetwork(self.settings, words, users, len(self.task.labels))

    def load_pretrained(self, context: Context) -> None:
        self.network.words.start_from_pretrained(self.features.archive.vocabulary, context)

    def loss(self, batch: SmanBatch, targets: Tensor) -> Tensor:
        judged = self.network.judge(batch)
        loss = F.cross_entropy(judged.threads, targets)
        for logits, credibility in zip((judged.publishers, judged.spreaders), batch.credibility, strict=True):
            if credibility is not None:
                loss = loss + F.cross_entropy(logits, credibility)
        return loss

    def recipe(self) -> Recipe:
        chosen = self.settings
        return Recipe(
            chosen.epochs,
            chosen.batch_size,
            chosen.learning_rate,
            weight_decay=chosen.weight_decay,
            amsgrad=True,
            clip_norm=5,
            keep="dev_accuracy",
            first_checked_epoch=max(chosen.epochs // 2, 1),
            halve_after=3,
        )

    def _credibility(self, users: Ints) -> Tensor | None:
        credibility = self.features.graph.credibility[users]
        return torch.from_numpy(credibility) if (credibility != NO_CREDIBILITY).any() else None

    def _spreaders(self, threads: Corpus, users: Ints) -> Ragged:
        """The known users among each thread's first reactions."""
        reactions = np.flatnonzero(~threads.is_kind(SOURCE))
        first = Ragged.from_rows(users[reactions], threads.thread_of[reactions], len(threads))
        first = first.head(self.settings.most_spreaders)
        known = first.values > 0
        return Ragged.from_rows(first.values[known], first.row_of[known], len(threads))
