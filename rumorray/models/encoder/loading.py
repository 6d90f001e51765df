"""Reading and writing an encoder's folder through transformers, and refusing what would not classify."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from rumorray.errors import UserError

# The attributes of transformers' models and tokenizers vary with the architecture.
Transformer = Any
Tokenizer = Any


def load_encoder(folder: Path, name: str, layers: int | None = None) -> tuple[Transformer, Tokenizer]:
    """With only the first `layers`, if given. No code from the folder is run, and nothing is asked of the Hub.

    On CUDA, transformers would by default fetch kernels from there.
    """
    safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        with quietly():
            tokenizer = AutoTokenizer.from_pretrained(folder, **safely)
            config = _cut(AutoConfig.from_pretrained(folder, **safely), layers)
            transformer, report = AutoModel.from_pretrained(
                folder, config=config, dtype=torch.float32, use_kernels=False, output_loading_info=True, **safely
            )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Could not load the encoder {name}: {error}") from error
    # Only the pooler may be new: other weights left at random would pass for a weak model.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise UserError(f"The weights of {name} do not fit its config.json: {missing[0]} is not among them.")
    ends = tokenizer("")["input_ids"]
    if config.is_encoder_decoder or getattr(config, "is_decoder", False) or tokenizer.cls_token_id not in ends:
        raise UserError(f"{name} is not an encoder with a classification token. Choose one like BERT or XLNet.")
    return transformer, tokenizer


def save_encoder(transformer: Transformer, tokenizer: Tokenizer, folder: Path) -> None:
    with quietly():
        transformer.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


def _cut(config: Any, layers: int | None) -> Any:
    if layers is not None:
        if layers > config.num_hidden_layers:
            raise ValueError(f"it has {config.num_hidden_layers} layers, not {layers}.")
        config.num_hidden_layers = layers
        if getattr(config, "layer_types", None):  # as ModernBERT's, which must be as many
            config.layer_types = config.layer_types[:layers]
    return config


@contextmanager
def quietly() -> Iterator[None]:
    """Every fit would otherwise draw a progress bar, and list the pretraining heads that it leaves behind."""
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
