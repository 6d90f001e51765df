"""Translating with a Hugging Face model on the worker: Marian, as opus-mt is, or T5."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

import langcodes

from rumorray.data.cache import Cache
from rumorray.enrich.calls import CallError, UnsupportedError
from rumorray.enrich.translations import Piece, Translator
from rumorray.errors import UserError
from rumorray.offline import is_offline
from rumorray.training.device import gpu_obstacle

BATCH = 16
_MOST_TOKENS = 512
_SAME_LANGUAGE = 5  # in langcodes' distances: another spelling or region, but not a related language


def batches_of(pieces: Sequence[Piece]) -> list[tuple[Piece, ...]]:
    """Each of one language and like length, so that little is padding."""
    ordered = sorted(pieces, key=lambda piece: (piece.source, len(piece.text), piece.text))
    languages = [tuple(group) for _, group in groupby(ordered, key=lambda piece: piece.source)]
    return [each[start : start + BATCH] for each in languages for start in range(0, len(each), BATCH)]


@dataclass(frozen=True)
class LocalTranslation:
    """The work of translating batches of pieces. Only workers import torch."""

    translator: Translator
    cache: Cache
    service: None = None

    @contextmanager
    def open(self) -> Iterator[Callable[[Sequence[Piece]], None]]:
        yield partial(self._translate, lru_cache(maxsize=1)(self._load))

    def _translate(self, load: Callable[[str], tuple[Any, Any] | None], pieces: Sequence[Piece]) -> None:
        name = self.translator.model_for(pieces[0].source)
        if not (loaded := load(name)):
            cause = "is not here, and RUMORRAY_OFFLINE forbids a download" if is_offline() else "does not exist"
            raise UnsupportedError(f"{name} {cause}")
        tokenizer, model = loaded
        prefix = _prefix(name, tokenizer, model.config, pieces[0].source, pieces[0].target)
        texts = [prefix + piece.text for piece in pieces]
        inputs = tokenizer(texts, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt")
        longest = min(3 * inputs["input_ids"].shape[1] + 16, _MOST_TOKENS)
        outputs = model.generate(**inputs.to(model.device), max_length=longest, do_sample=False)
        translations = [text.strip() for text in tokenizer.batch_decode(outputs, skip_special_tokens=True)]
        self.cache.add([piece.row(text) for piece, text in zip(pieces, translations, strict=True) if text])
        if not all(translations):
            raise CallError(f"{name} gave an empty translation")

    def _load(self, name: str) -> tuple[Any, Any] | None:
        """None for a pair of languages that opus-mt lacks."""
        import torch
        import transformers
        from huggingface_hub.errors import RepositoryNotFoundError

        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # or loading opus-mt asks the Hub to convert it
        transformers.utils.logging.disable_progress_bar()
        offline = is_offline()
        try:
            config = transformers.AutoConfig.from_pretrained(name, local_files_only=offline)
            if (kind := config.model_type) not in ("marian", "t5"):
                raise UserError(f"{name} is a {kind} model, and the local engine runs Marian and T5 models.")
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, local_files_only=offline)
            model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
                name, dtype=torch.float32, use_kernels=False, local_files_only=offline
            )
        except (OSError, ValueError) as error:
            if not self.translator.model and (offline or isinstance(error.__cause__, RepositoryNotFoundError)):
                return None
            cause = "RUMORRAY_OFFLINE forbids a download" if offline else str(error).splitlines()[0]
            remedy = "Give `--model` a translation model's name on Hugging Face, or its folder."
            raise UserError(f"The model {name} could not be loaded ({cause}). {remedy}") from None
        return tokenizer, model.to("cpu" if gpu_obstacle() else "cuda").eval()


def _prefix(name: str, tokenizer: Any, config: Any, source: str, target: str) -> str:
    """What tells the model its task. One that is for other languages would answer anyway, so it is refused."""
    if config.model_type == "t5":
        tasks = getattr(config, "task_specific_params", None) or {}
        if task := tasks.get(f"translation_{source}_to_{target}"):
            return str(task["prefix"])
        raise UnsupportedError(f"{name} does not translate {source} to {target}, only {', '.join(tasks) or 'nothing'}")
    if codes := [code.strip("<>") for code in tokenizer.supported_language_codes]:
        # Most of opus-mt's codes have three letters, and some a script: bg is bul, and zh-tw is cmn_Hant.
        tags = list(filter(langcodes.tag_is_valid, codes))
        if not (code := langcodes.closest_supported_match(target, tags, _SAME_LANGUAGE)):
            raise UnsupportedError(f"{name} translates into {', '.join(codes)}, not {target}")
        return f">>{code}<< "
    # Three letters may name a family of languages.
    for own, asked in ((tokenizer.source_lang, source), (tokenizer.target_lang, target)):
        if own and len(own) == len(asked) == 2 and own != asked:
            pair = f"{tokenizer.source_lang} to {tokenizer.target_lang}"
            raise UnsupportedError(f"{name} translates {pair}, not {source} to {target}")
    return ""
