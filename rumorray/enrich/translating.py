"""Having an engine translate the pieces that the cache lacks."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

import pyarrow as pa

from rumorray.data.cache import Cache
from rumorray.enrich.calls import Executor, Finished, Skipped
from rumorray.enrich.google import GoogleTranslation
from rumorray.enrich.local_model import LocalTranslation, batches_of
from rumorray.enrich.pieces import has_words
from rumorray.enrich.services import google_service
from rumorray.enrich.translations import AUTO, Piece, Translations, Translator, listed
from rumorray.errors import UserError
from rumorray.progress import progress
from rumorray.storage import Location

log = logging.getLogger(__name__)

_NO_LANGUAGE = (
    "opus-mt has a model for each language, and their `lang` names none "
    "(give it with `--from`, or with `source:` under a job's `augment:`)"
)


def translate_posts(
    posts: pa.Table, translator: Translator, source: str | None, rate: float | None, home: Location, executor: Executor
) -> tuple[Translations, int, set[str]]:
    """Fill the cache. Gives the posts' translations, how many have no model, and the reasons for failures."""
    translations = Translations.of(posts, translator, home, source)
    if not (due := [piece for piece in translations.pieces if piece not in translations.known]):
        return translations, 0, set()
    google = Translator(translator.target, "google")
    if translator != google and Translations.of(posts, google, home, source).known:
        log.warning("The cache holds Google's translations of these posts, or of some. `--engine google` uses them.")
    failures, no_model = _translate(due, translator, rate, translations.cache, executor)
    translations = replace(translations)  # which reads the cache again
    if not no_model:
        return translations, 0, failures
    remaining, skipped = translations.without(no_model)
    if not any(has_words(text or "") for text in remaining.assembled()):
        raise UserError(f"No post could be translated: {listed(skipped, no_model)}.")
    translations.note_skipped(no_model)
    log.warning("Left in their own language: %s.", listed(skipped, no_model))
    return remaining, skipped.total(), failures


def _translate(
    pieces: list[Piece], translator: Translator, rate: float | None, cache: Cache, executor: Executor
) -> tuple[set[str], dict[str, str]]:
    """Gives the reasons for failures, and for each language that has no model."""
    google, failures, skipped = google_service(rate), set(), {}
    outcomes: Iterable[Finished]
    if translator.engine == "google":
        google.check_allowed()
        log.info(f"Requests to make: {len(pieces):,}. Time: {timedelta(seconds=round(len(pieces) / google.rate))}.")
        outcomes = (each._replace(item=[each.item]) for each in executor(GoogleTranslation(google, cache), pieces))
    else:
        if not translator.model and any(piece.source == AUTO for piece in pieces):
            pieces, skipped = [piece for piece in pieces if piece.source != AUTO], {AUTO: _NO_LANGUAGE}
        outcomes = executor(LocalTranslation(translator, cache), batches_of(pieces)) if pieces else ()
    with progress("Translating", len(pieces)) as advance:
        for outcome in outcomes:
            if isinstance(outcome, Skipped):
                skipped[outcome.item[0].source] = str(outcome.error)
            elif outcome.error:
                failures.add(outcome.error)
            advance(len(outcome.item))
    return failures, skipped
