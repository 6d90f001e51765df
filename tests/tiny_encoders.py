"""Encoders of a few thousand random weights, built from configurations, so that tests download nothing."""

import string
import tempfile
from functools import cache
from pathlib import Path

import torch
import transformers

from rumorray import Context, Task
from rumorray.data.dataset import describe
from rumorray.data.demo import build_demo
from rumorray.models.registry import find_spec, model_class
from rumorray.storage import home

QUICK = {"epochs": 8, "learning_rate": 0.005}

_FOLDER = tempfile.TemporaryDirectory(prefix="rumorray-encoders-")
_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 66}
_CONFIGS = {
    "distilbert": _SIZES | {"hidden_dim": 48},
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 4, "d_head": 8, "d_inner": 48},
    "gpt2": _SIZES,
}


@cache
def tiny_encoder(architecture, layers=None):
    """A folder as `save_pretrained` writes it, whose tokenizer knows the demo's words."""
    folder = Path(_FOLDER.name, f"{architecture}{layers or ''}")
    tokenizer = _tokenizer(architecture)
    sizes = _CONFIGS.get(architecture, _SIZES | {"intermediate_size": 48})
    sizes = sizes | {"num_hidden_layers": layers} if layers else sizes
    config = transformers.AutoConfig.for_model(
        architecture, vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, initializer_range=0.05, **sizes
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


class TinySettings:
    """A `ModelContract`'s settings. The encoder is built when a test wants it, not when tests are collected."""

    def __init__(self, architecture, others=QUICK):
        self.architecture, self.others = architecture, others

    def __get__(self, instance, owner):
        return self.others | {"encoder": tiny_encoder(self.architecture)}


def fitted(name, threads, **chosen):
    """That model after an epoch on a tiny BERT, unless the settings say otherwise."""
    spec = find_spec(name)
    settings = spec.resolve("", QUICK | {"encoder": tiny_encoder("bert"), "epochs": 1} | chosen, name)
    model = model_class(spec.implementation)(settings, Task(threads.labels))
    model.fit(threads, threads, Context(inputs=settings.inputs(describe(threads, "demo"), home())))
    return model


@cache
def _words():
    return sorted({word for text in build_demo().source_column("text").to_pylist() for word in text.split()})


def _tokenizer(architecture):
    letters = [*string.ascii_letters, *string.digits, *string.punctuation]
    if architecture in ("xlnet", "xlm-roberta"):
        pieces = [(piece, -1.0) for piece in ["▁", *letters, *(f"▁{word}" for word in _words() if word != "a")]]
        if architecture == "xlnet":
            special = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>"]
            return transformers.XLNetTokenizer(vocab=[(token, 0.0) for token in special] + pieces)
        special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        return transformers.XLMRobertaTokenizer(vocab=[(token, 0.0) for token in special] + pieces)
    if architecture == "gpt2":
        return transformers.GPT2Tokenizer(vocab=_numbered("<|endoftext|>", "Ġ", *letters), merges=[])
    if architecture == "roberta":
        bare = transformers.RobertaTokenizer(vocab=_numbered("<s>", "<pad>", "</s>", "<unk>", "<mask>"), merges=[])
        return bare.train_new_from_iterator([[f"{word} {word}" for word in _words()]], 1500, show_progress=False)
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    return transformers.BertTokenizer(vocab=_numbered(*special, *letters, *_words(), "number"))


def _numbered(*tokens):
    return {token: number for number, token in enumerate(dict.fromkeys(tokens))}
