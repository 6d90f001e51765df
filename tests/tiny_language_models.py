"""Language models of a few thousand random weights, built from configurations, so that tests download nothing."""

import string
import tempfile
from functools import cache

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

CHAT = (
    "{% for message in messages %}<|start|>{{ message.role }} {{ message.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant {% endif %}"
)

_FOLDER = tempfile.TemporaryDirectory(prefix="rumorray-language-models-")
_CAUSAL = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "max_position_embeddings": 1024}
_CAUSAL |= {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 8}
_CONFIGS = {
    "t5": {"d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0},
    "llama": _CAUSAL,
    "mamba": {"hidden_size": 16, "num_hidden_layers": 2, "state_size": 4},
    "mistral": _CAUSAL | {"sliding_window": 20},
}


@cache
def tiny_language_model(architecture, chat=CHAT):
    """A folder as `save_pretrained` writes it. Its weights are the same under any version of the libraries."""
    folder, is_causal = tempfile.mkdtemp(dir=_FOLDER.name), architecture != "t5"
    tokenizer = _chat_tokenizer(chat) if is_causal else _t5_tokenizer()
    config = transformers.AutoConfig.for_model(architecture, vocab_size=len(tokenizer), **_CONFIGS[architecture])
    model = (transformers.AutoModelForCausalLM if is_causal else transformers.AutoModelForSeq2SeqLM).from_config(config)
    rng = np.random.default_rng(0)
    for _, weights in sorted(model.named_parameters()):
        weights.data = torch.from_numpy(rng.normal(weights.ndim == 1, 0.3, weights.shape)).float()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _pieces():
    """Letters, and a few words, so that answers have one token or several."""
    words = ["true", "false", "non", "rumor", "un", "verified", "yes", "no"]
    return [(piece, -1.0) for piece in ["▁", *string.printable[:94], *words, *(f"▁{word}" for word in words)]]


def _t5_tokenizer():
    return transformers.T5Tokenizer(vocab=[("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), *_pieces()], extra_ids=0)


def _chat_tokenizer(chat):
    backend = Tokenizer(models.Unigram([("<unk>", 0.0), ("\n", -1.0), *_pieces()], unk_id=0))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.add_special_tokens(["<|start|>", "<|end|>"])
    backend.add_tokens(["<think>"])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>", chat_template=chat)
