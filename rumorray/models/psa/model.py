"""RootText and MeanText, alone and with Publisher Style Aggregation."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar

from torch import Tensor, nn

from rumorray.data.corpus import Corpus
from rumorray.data.text import Vocabulary, post_terms
from rumorray.models.archive import Archive
from rumorray.models.network import Batcher, FeaturesT, NetworkModel
from rumorray.models.psa.features import RecordBatch, RecordBatcher, thread_counts
from rumorray.models.psa.spec import Aggregate, PsaSettings, Text, TextSettings
from rumorray.training.context import Context
from rumorray.training.dropout import Dropout
from rumorray.training.recipe import Recipe
from rumorray.training.sparse import SparseLinear, SparseRows
from rumorray.training.text_cnn import TextCnn
from rumorray.training.word_table import WordTable

TextSettingsT = TypeVar("TextSettingsT", bound=TextSettings)


class TextNetwork(nn.Module):
    """Section 5.2: two layers on word counts."""

    def __init__(self, settings: TextSettings, terms: int, classes: int) -> None:
        super().__init__()
        self.content = nn.Sequential(
            SparseLinear(terms, settings.hidden_size),
            nn.ReLU(),
            nn.Linear(settings.hidden_size, settings.output_size),
            Dropout(settings.dropout),
        )
        self.classify = nn.Linear(settings.output_size, classes)

    def forward(self, counts: SparseRows) -> Tensor:
        logits: Tensor = self.classify(self.content(counts))
        return logits


class PsaNetwork(nn.Module):
    """Section 5.3: the publisher's style is added to the thread's content."""

    def __init__(self, settings: PsaSettings, terms: int, words: int, classes: int) -> None:
        super().__init__()
        self.text = TextNetwork(settings, terms, classes)
        self.words = WordTable(words, settings.vector_size)
        self.convolve = TextCnn(settings.vector_size, settings.filters)
        self.project = nn.Linear(self.convolve.outputs, settings.output_size)
        self.dropout = Dropout(settings.dropout)

    def forward(self, batch: tuple[SparseRows, RecordBatch]) -> Tensor:
        counts, records = batch
        styles = self.project(self.convolve(self.words(records.words), records.positions))
        style = self.dropout(styles.index_select(0, records.record_of))
        logits: Tensor = self.text.classify(self.text.content(counts) + style)
        return logits


class _CountingModel(NetworkModel[TextSettingsT, FeaturesT]):
    text: ClassVar[Text]

    def learn_terms(self, train: Corpus) -> Vocabulary:
        return Vocabulary.learn(post_terms(train.conversation), size=self.settings.vocabulary_size)

    def recipe(self) -> Recipe:
        chosen = self.settings
        return Recipe(chosen.epochs, chosen.batch_size, chosen.learning_rate, weight_decay=chosen.weight_decay)


class _TextModel(_CountingModel[TextSettings, Vocabulary]):
    features_type = Vocabulary

    def learn_features(self, train: Corpus, context: Context) -> Vocabulary:
        return self.learn_terms(train)

    def encode(self, threads: Corpus) -> Batcher:
        return SparseRows.of(thread_counts(threads, self.features, self.text)).take

    def build_network(self) -> TextNetwork:
        return TextNetwork(self.settings, len(self.features), len(self.task.labels))


@dataclass(frozen=True, eq=False)
class PsaFeatures:
    terms: Vocabulary
    archive: Archive


class _PsaModel(_CountingModel[PsaSettings, PsaFeatures]):
    aggregate: ClassVar[Aggregate]
    features_type = PsaFeatures
    network: PsaNetwork

    def learn_features(self, train: Corpus, context: Context) -> PsaFeatures:
        return PsaFeatures(self.learn_terms(train), Archive.learn(train, self.settings.record_words))

    def encode(self, threads: Corpus) -> Batcher:
        counts = SparseRows.of(thread_counts(threads, self.features.terms, self.text))
        records = RecordBatcher(threads, self.features.archive, self.task.history, self.aggregate)
        return lambda rows: (counts.take(rows), records(rows))

    def build_network(self) -> PsaNetwork:
        terms, words = len(self.features.terms), len(self.features.archive.vocabulary)
        return PsaNetwork(self.settings, terms, words, len(self.task.labels))

    def load_pretrained(self, context: Context) -> None:
        self.network.words.start_from_pretrained(self.features.archive.vocabulary, context)


class RootText(_TextModel):
    text = "root"


class MeanText(_TextModel):
    text = "mean"


class RootTextPsaSum(_PsaModel):
    text, aggregate = "root", "sum"


class RootTextPsaMean(_PsaModel):
    text, aggregate = "root", "mean"


class MeanTextPsaSum(_PsaModel):
    text, aggregate = "mean", "sum"


class MeanTextPsaMean(_PsaModel):
    text, aggregate = "mean", "mean"
