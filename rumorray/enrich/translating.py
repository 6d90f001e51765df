"""Having an engine translate the pieces that the cache lacks."""

from collections.abc import Callable

from rumorray.data.cache import Cache
from rumorray.enrich.calls import Executor
from rumorray.enrich.google import GoogleTranslation
from rumorray.enrich.local_model import LocalTranslation, batches_of
from rumorray.enrich.services import Service
from rumorray.enrich.translations import Piece, Translator


def translate_pieces(
    pieces: list[Piece],
    translator: Translator,
    google: Service,
    cache: Cache,
    executor: Executor,
    advance: Callable[[int], None],
) -> set[str]:
    """Put the translations in the cache, and give the reasons for those that could not be made."""
    if translator.engine == "google":
        outcomes = ((1, error) for _, error in executor(GoogleTranslation(google, cache), pieces))
    else:
        batches = executor(LocalTranslation(translator, cache), batches_of(pieces))
        outcomes = ((len(batch), error) for batch, error in batches)
    reasons = set()
    for size, error in outcomes:
        reasons |= {error} if error else set()
        advance(size)
    return reasons
