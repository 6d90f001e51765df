"""Which pieces of text a set of posts needs translated, and the posts as the cache can translate them."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote_plus

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.choices import Engine, check_choice
from rumorray.data.cache import Cache
from rumorray.data.importing.layout import TRANSLATED_BY
from rumorray.data.schema import STRING, with_columns
from rumorray.enrich.pieces import cut, has_words, sentences
from rumorray.enrich.services import google_service
from rumorray.errors import UserError
from rumorray.storage import Location
from rumorray.wording import counted

AUTO = "auto"
GOOGLE_QUERY_BYTES = 7000  # the text travels in the URL, for which 8 KB is a usual limit
LOCAL_BYTES = 480  # a token is at least a byte, so this fits a model's 512

_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8})*")
# X's own tags: two outdated codes, and those for posts in no known language.
_X_TAGS = {"in": "id", "iw": "he"} | dict.fromkeys(("und", "zxx", "art", "qam", "qct", "qht", "qme", "qst"), AUTO)
_FIELDS = pa.schema(dict.fromkeys(("engine", "source", "target", "text", "translation"), STRING))


class Piece(NamedTuple):
    """What one request translates."""

    engine: str
    source: str
    target: str
    text: str

    @property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self).encode()).hexdigest()[:32]

    def row(self, translation: str) -> dict[str, Any]:
        return {"key": self.key, **self._asdict(), "translation": translation}


@dataclass(frozen=True)
class Translator:
    """An engine and a language to translate into."""

    target: str
    engine: Engine = "local"
    model: str | None = None  # for the local engine: a Hugging Face name or a folder

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, Engine)
        if self.model and self.engine != "local":
            raise UserError("Only the local engine takes a model. Use `--engine local`, or name no model.")

    def model_for(self, source: str) -> str:
        if self.model:
            folder = Path(self.model).expanduser()
            return str(folder.resolve()) if folder.is_dir() else self.model
        return f"Helsinki-NLP/opus-mt-{source.partition('-')[0]}-{self.target.partition('-')[0]}"

    def name_for(self, source: str) -> str:
        """Who translates. Answers from another host, or from changed weights, are never taken for these."""
        return self._fixed_name or self.model_for(source)

    def cut(self, text: str) -> list[str]:
        if self.engine == "google":
            return cut(text, lambda part: len(quote_plus(part)), GOOGLE_QUERY_BYTES)
        # opus-mt was trained on single sentences, and drops some when given several.
        return [piece for each in sentences(text) for piece in cut(each, lambda part: len(part.encode()), LOCAL_BYTES)]

    @cached_property
    def _fixed_name(self) -> str | None:
        if self.engine == "google":
            return google_service().host
        if self.model and (folder := Path(self.model).expanduser()).is_dir():
            digest = hashlib.sha256()
            for file in sorted(filter(Path.is_file, folder.iterdir())):
                with file.open("rb") as content:
                    hashlib.file_digest(content, lambda: digest)
            return f"{folder.resolve().name}@{digest.hexdigest()[:12]}"
        return self.model


@dataclass(frozen=True)
class Translations:
    """The texts of some posts as runs of pieces to translate and of strings that stay as they are."""

    texts: list[list[Piece | str] | None]  # None for a post that is left alone
    cache: Cache

    @classmethod
    def of(cls, posts: pa.Table, translator: Translator, home: Location, source: str | None = None) -> "Translations":
        """A post's language is `source`, or else its `lang`, or else left to the engine."""
        tags = posts["lang"].to_pylist()
        languages = {tag: source or _language_of(tag) for tag in set(tags)}
        texts = [
            None if text is None else list(_parts(text, languages[tag], translator))
            for text, tag in zip(posts["text"].to_pylist(), tags, strict=True)
        ]
        return cls(texts, Cache(home / "cache" / "translations", _FIELDS))

    @cached_property
    def pieces(self) -> list[Piece]:
        """Each once."""
        return list(dict.fromkeys(part for text in self.texts for part in text or () if isinstance(part, Piece)))

    @cached_property
    def known(self) -> dict[Piece, str]:
        """What the cache held when this was first asked."""
        found = self.cache.lookup(pa.array([piece.key for piece in self.pieces], STRING))["translation"].to_pylist()
        return {piece: text for piece, text in zip(self.pieces, found, strict=True) if text is not None}

    def note_skipped(self, reasons: Mapping[str, str]) -> None:
        """Record the languages that have no model, so that a job need not wait for their posts."""
        notes = {piece._replace(text=""): reasons[piece.source] for piece in self.pieces if piece.source in reasons}
        self.cache.add([note.row(reason) for note, reason in notes.items()])

    def skipped(self) -> dict[str, str]:
        """The languages that were last found to have no model, and why."""
        notes = Translations([[piece._replace(text="") for piece in self.pieces]], self.cache)
        return {note.source: reason for note, reason in notes.known.items()}

    def without(self, languages: Container[str]) -> tuple["Translations", Counter[str]]:
        """Leave alone the posts in those languages that are not translated, and count them by language."""
        lacking = (
            next((part.source for part in text or () if isinstance(part, Piece) and part not in self.known), "")
            for text in self.texts
        )
        left = {row: language for row, language in enumerate(lacking) if language in languages}
        texts = [None if row in left else text for row, text in enumerate(self.texts)]
        return replace(self, texts=texts), Counter(left.values())

    def assembled(self) -> list[str | None]:
        """Each post's translation, or None unless all of its pieces are known."""
        return [None if text is None else _joined(text, self.known) for text in self.texts]

    def untranslated(self) -> int:
        """How many posts have a piece that is not known."""
        return self.assembled().count(None) - self.texts.count(None)

    def applied(self, posts: pa.Table, target: str) -> tuple[pa.Table, dict[str, pa.Array]]:
        """The posts in the target language, and columns that say what each was and who translated it."""
        texts = self.assembled()
        engines = [
            text and next((part.engine for part in parts or () if isinstance(part, Piece)), None)
            for text, parts in zip(texts, self.texts, strict=True)
        ]
        notes = {
            "original_text": posts["text"],
            "original_lang": posts["lang"],
            TRANSLATED_BY: pa.array(engines, STRING),
        }
        columns = {"text": texts, "lang": [text and target for text in texts]}
        left_alone = pa.array([parts is None for parts in self.texts], pa.bool_())
        merged = {name: pc.if_else(left_alone, posts[name], pa.array(new, STRING)) for name, new in columns.items()}
        return with_columns(posts, **merged), notes


def listed(skipped: Counter[str], reasons: Mapping[str, str]) -> str:
    return "; ".join(f"{counted(posts, 'post')}, since {reasons[code]}" for code, posts in skipped.most_common())


def language_code(typed: str) -> str:
    code = _language_of(typed)
    if code == AUTO:
        raise UserError(f"'{typed}' is not a language's code, such as en, nl or zh-tw.")
    return code


def _language_of(tag: str | None) -> str:
    code = (tag or "").strip().lower().replace("_", "-")
    if not _LANGUAGE.fullmatch(code):
        return AUTO
    # Only Chinese is translated differently by region.
    code = code if code.startswith("zh-") else code.partition("-")[0]
    return _X_TAGS.get(code, code)


def _parts(text: str, source: str, translator: Translator) -> Iterable[Piece | str]:
    for piece in [text] if source == translator.target else translator.cut(text):
        if source == translator.target or not has_words(piece):
            yield piece
        else:
            before, words, after = piece.partition(piece.strip())
            yield from (before, Piece(translator.name_for(source), source, translator.target, words), after)


def _joined(parts: list[Piece | str], known: Mapping[Piece, str]) -> str | None:
    joined: list[str] = []
    for part in parts:
        if isinstance(part, str):
            joined.append(part)
        elif part not in known:
            return None
        else:
            # Chinese and Japanese leave no blank between sentences, and their translations need one.
            touches = any(joined[-2:]) and not "".join(joined[-2:])[-1].isspace()
            joined.append(" " * touches + known[part])
    return "".join(joined)
