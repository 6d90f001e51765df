"""Translating through Google's unofficial endpoint, with googletrans."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import googletrans
import httpx

from rumorray.data.cache import Cache
from rumorray.enrich.calls import THREADS, CallError
from rumorray.enrich.services import Service
from rumorray.enrich.translations import AUTO, Piece
from rumorray.errors import unknown

_BLOCKED = {302, 403, 429}  # the redirect leads to a captcha
_PAUSES_FOR_A_BLOCK = 40  # in units of the first pause after any other failure
_OWN_CODES = {"zh": "zh-cn", "zh-hans": "zh-cn", "zh-hant": "zh-tw", "nb": "no", "fil": "tl"}


def google_code(language: str) -> str | None:
    code = _OWN_CODES.get(language, language)
    return code if code in googletrans.LANGUAGES else None


def check_language(language: str) -> None:
    if not google_code(language):
        raise unknown("language code", language, googletrans.LANGUAGES)


@dataclass(frozen=True)
class GoogleTranslation:
    """The work of translating pieces, a request each."""

    service: Service
    cache: Cache

    @contextmanager
    def open(self) -> Iterator[Callable[[Piece], None]]:
        self.service.check_allowed()
        # Left to itself, googletrans answers any failure with the text that it was given.
        translator = googletrans.Translator(raise_exception=True)
        translator.client = httpx.AsyncClient(
            headers=translator.client.headers,
            timeout=self.service.timeout,
            limits=httpx.Limits(max_keepalive_connections=THREADS),
            trust_env=not self.service.is_loopback,
            event_hooks={"request": [self._address], "response": [self._check_status]},
        )
        with _event_loop() as loop:

            def do(piece: Piece) -> None:
                translation = asyncio.run_coroutine_threadsafe(self._translate(translator, piece), loop).result()
                self.cache.add([piece.row(translation)])

            try:
                yield do
            finally:
                asyncio.run_coroutine_threadsafe(translator.client.aclose(), loop).result()

    async def _translate(self, translator: googletrans.Translator, piece: Piece) -> str:
        source, target = google_code(piece.source) or AUTO, google_code(piece.target)
        try:
            translation: str = (await translator.translate(piece.text, src=source, dest=target)).text.strip()
        except httpx.HTTPError as error:
            raise CallError(f"Google did not answer ({type(error).__name__})") from None
        except (ValueError, LookupError, TypeError):
            translation = ""
        if not translation:
            raise CallError("Google sent something other than a translation")
        return translation

    async def _address(self, request: httpx.Request) -> None:
        address = httpx.URL(self.service.address)
        request.url = request.url.copy_with(scheme=address.scheme, netloc=address.netloc)
        request.headers["Host"] = address.netloc.decode()

    async def _check_status(self, response: httpx.Response) -> None:
        if response.status_code in _BLOCKED:
            reason = (
                f"Google refused the request (HTTP {response.status_code}), as it has refused googletrans from any "
                "address since September 2026. `--engine local` does without Google"
            )
            raise CallError(reason, _PAUSES_FOR_A_BLOCK * self.service.first_pause)
        if response.status_code != httpx.codes.OK:
            raise CallError(f"Google answered HTTP {response.status_code}")


@contextmanager
def _event_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """In a thread of its own, since googletrans is asynchronous and its callers are threads."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
