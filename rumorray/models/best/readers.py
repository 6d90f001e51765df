"""From threads to each member's rows. Nothing here reads an id, a date, an account or the reposts."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from rumorray.data.arrays import Floats
from rumorray.data.corpus import Corpus
from rumorray.models.best import stance
from rumorray.models.best.features import Features
from rumorray.models.best.landmarks import Landmarks
from rumorray.models.best.member import Reading
from rumorray.models.best.spec import Aspect, Recipe
from rumorray.models.best.terms import Counter, Terms, count_runs, count_words
from rumorray.models.best.texts import Texts
from rumorray.models.best.tokens import TokenVectors
from rumorray.models.encoder.pretrained import locate
from rumorray.training.context import Context

if TYPE_CHECKING:
    from rumorray.models.encoder.frozen import FrozenEncoder

OF_REPLIES: tuple[Aspect, ...] = ("reply_words", "stance")

_USUAL_REPLIES = 2  # that a thread is taken to have besides its own, so that one reply does not decide
_COUNTERS: dict[Aspect, Counter] = {"words": count_words, "spelling": count_runs, "reply_words": count_words}


@dataclass(frozen=True, eq=False)
class Readers:
    """What is learned from the training threads before their labels. The defaults are for models saved without."""

    terms: dict[Aspect, Terms]
    features: Features | None
    landmarks: Landmarks | None
    tokens: TokenVectors | None = None
    cue_languages: tuple[str, ...] = ("en",)

    @classmethod
    def learn(cls, train: Corpus, recipe: Recipe, vectors: Floats | None, context: Context) -> Self:
        """With the frozen encoder's `vectors` of training posts, if the recipe reads their meaning."""
        counted = (each for each in recipe.reads if each in _COUNTERS and len(texts_of(train, each).posts))
        readers = cls(
            {each: Terms.learn(texts_of(train, each), _COUNTERS[each]) for each in counted},
            Features.learn(train) if "features" in recipe.reads else None,
            None if vectors is None else Landmarks.learn(vectors, recipe.landmarks),
            cue_languages=tuple(stance.CUES),
        )
        if "tokens" not in recipe.reads:
            return readers
        folder = locate(context.inputs["encoder"], context.home)
        return replace(readers, tokens=TokenVectors.pretrained(folder, recipe.backbone))

    def can_read(self, train: Corpus, aspect: Aspect) -> bool:
        """Whether any training thread has the aspect."""
        return bool(self.features if aspect == "features" else len(texts_of(train, aspect).posts))

    def read(self, threads: Corpus, aspect: Aspect, encoder: "FrozenEncoder | None") -> Reading:
        texts = texts_of(threads, aspect)
        trust = texts.counts / (texts.counts + _USUAL_REPLIES * (aspect in OF_REPLIES))
        match aspect:
            case "tuned" if encoder:
                return Reading(encoder.embed(texts.posts), trust)
            case "meaning" if encoder and self.landmarks:
                return Reading(self.landmarks.rows(encoder.embed(texts.posts)), trust)
            case "tokens" if self.tokens:
                return Reading(self.tokens.embed(texts.posts), trust, is_scaled=False)
            case "stance":
                return Reading(stance.cue_shares(texts, self.cue_languages), trust, is_scaled=False)
            case "features" if self.features:
                rows, has_any = self.features.read(threads)
                return Reading(rows, trust * has_any, is_scaled=False)
        return Reading(self.terms[aspect].weigh(texts, _COUNTERS[aspect]), trust)


def texts_of(threads: Corpus, aspect: Aspect) -> Texts:
    read = Texts.of_replies if aspect in OF_REPLIES else Texts.of_sources
    return threads.cached(read, lambda: read(threads))
