"""The settings of the authors' code."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from rumorray.models.spec import ModelSpec, Range, Resources, Share
from rumorray.models.word_vectors import RELEASED_VECTORS, WordVectorSettings


class SmanSettings(WordVectorSettings):
    epochs: PositiveInt = 18
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 1e-6
    dropout: Share = 0.5
    filters: PositiveInt = 100
    user_size: PositiveInt = 100
    heads: PositiveInt = 10
    most_words: PositiveInt = 50
    most_spreaders: PositiveInt = 20
    most_neighbours: PositiveInt = 32  # of a user: the strongest edges, or the latest posts
    least_threads: PositiveInt = 3  # of the training threads, for a user to be in the graph
    unreliable: tuple[str, ...] = ("false", "unverified")  # labels that count against a user, with a positive one


SMAN = ModelSpec(
    SmanSettings(),
    family_settings=RELEASED_VECTORS | {"twitter16": RELEASED_VECTORS["twitter16"] | {"heads": 8}},
    search={"learning_rate": Range(1e-4, 3e-3, log=True), "dropout": Range(0.2, 0.7), "heads": (4, 8, 10)},
    needs=frozenset({"publishers", "reply_users"}),
    resources=Resources(gpus=0.25, seconds=12),
    citation="Yuan, Ma, Zhou, Han and Hu, Early Detection of Fake News by Utilizing the Credibility of News, "
    "Publishers, and Users Based on Weakly Supervised Learning, 2020",
    implementation="rumorray.models.sman.model:Sman",
)
