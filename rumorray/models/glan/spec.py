"""The settings of the authors' code of December 2020."""

from pydantic import PositiveFloat, PositiveInt

from rumorray.models.spec import ModelSpec, Range, Resources, Share
from rumorray.models.word_vectors import RELEASED_VECTORS, WordVectorSettings


class GlanSettings(WordVectorSettings):
    epochs: PositiveInt = 30
    min_epochs: PositiveInt = 10  # the loss hardly falls for the first few, so a best one among them is luck
    patience: PositiveInt = 8  # epochs without a better dev accuracy; the rate halves midway
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-3
    dropout: Share = 0.5
    edge_dropout: Share = 0.5
    filters: PositiveInt = 100
    most_words: PositiveInt = 50
    most_replies: PositiveInt = 30
    most_users: PositiveInt = 512  # of a thread, the earliest
    least_threads: PositiveInt = 3  # of the training threads, for a user to be in the graph


GLAN = ModelSpec(
    GlanSettings(),
    family_settings=RELEASED_VECTORS,
    search={"learning_rate": Range(1e-4, 3e-3, log=True), "dropout": Range(0.2, 0.7), "least_threads": Range(2, 10)},
    needs=frozenset({"reply_users"}),
    # Edges run from users to threads only, so threads never see each other.
    ignores=frozenset({"history"}),
    resources=Resources(gpus=0.25, seconds=40),
    citation="Yuan, Ma, Zhou, Han and Hu, Jointly Embedding the Local and Global Relations of Heterogeneous Graph "
    "for Rumor Detection, 2019",
    implementation="rumorray.models.glan.model:Glan",
    revision=2,
)
