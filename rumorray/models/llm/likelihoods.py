"""The log-likelihood of each answer after each prompt, from an encoder-decoder or a causal model.

It equals a forward pass for every pair of prompt and answer, and saves in three ways:

- A prompt is read once, and its answers continue from the model's cache of keys and values.
- A causal model reads the instruction and the examples once for all prompts.
- Prompts of equal length go together, so nothing is padding, and no prompt depends on another.
"""

import copy
from collections.abc import Iterator
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer, Cache

from rumorray.data.arrays import Floats
from rumorray.errors import UserError
from rumorray.models.encoder.loading import Tokenizer, Transformer, quietly
from rumorray.models.encoder.precision import Precision
from rumorray.models.llm.tokens import Tokens
from rumorray.training.allocator import keeping_freed_memory

_TOKENS_ON_CPU, _TOKENS_ON_GPU = 2048, 8192  # of the prompts in a batch

Output = Any  # of a model's forward pass


class LanguageModel:
    def __init__(self, transformer: Transformer, tokenizer: Tokenizer) -> None:
        self.transformer, self.tokenizer = transformer, tokenizer
        self.is_causal = not transformer.config.is_encoder_decoder
        layers = getattr(transformer.config.get_text_config(), "layer_types", None) or ()
        # Mamba and its like may go on from their state one token at a time only, so they read each prompt again.
        self.is_recurrent = any(kind not in ("full_attention", "sliding_attention") for kind in layers)
        self.tokens = Tokens(tokenizer, is_chat=self.is_causal)

    @classmethod
    def open(cls, folder: Path, name: str, precision: Precision, device: str) -> Self:
        """No code from the folder is run, and nothing is asked of the Hub."""
        safely: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        try:
            with quietly():
                config, tokenizer = (each.from_pretrained(folder, **safely) for each in (AutoConfig, AutoTokenizer))
                if not config.is_encoder_decoder and not tokenizer.chat_template:
                    raise UserError(
                        f"{name} is not an instruction model: it is no encoder-decoder, and has no chat template. "
                        "Choose one like Flan-T5, or a model's Instruct version."
                    )
                kind: Any = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
                transformer, report = kind.from_pretrained(
                    folder, dtype=getattr(torch, precision), use_kernels=False, output_loading_info=True, **safely
                )
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise UserError(f"Could not load the language model {name}: {error}") from error
        if missing := sorted(report["missing_keys"]):
            raise UserError(f"The weights of {name} do not fit its config.json: {missing[0]} is not among them.")
        return cls(transformer.to(device).eval(), tokenizer)

    @torch.no_grad()
    @keeping_freed_memory()
    def log_likelihoods(self, opening: str, questions: list[str], answers: tuple[str, ...]) -> Floats:
        """Questions by answers. A prompt is the opening and then a question."""
        endings = self.tokens.of_answers(answers)
        prompts = [self.tokens.of_prompt(opening + question) for question in questions]
        self._check_length(max(map(len, prompts)) + max(map(len, endings)))
        can_share = self.is_causal and not self.is_recurrent
        shared = _common_start([self.tokens.of_prompt(opening), *prompts]) if can_share else []
        past = self._run(input_ids=self._tensor([shared])) if shared else None
        scores = np.empty((len(prompts), len(endings)), np.float32)
        for rows in self._batches([len(prompt) for prompt in prompts]):
            rests = self._tensor([prompts[row][len(shared) :] for row in rows])
            scores[rows] = self._score(endings, rests, self._read(rests, past)).cpu().numpy()
        if not np.isfinite(scores).all():
            raise UserError("The language model gave numbers that are not finite. Try precision=float32.")
        return scores

    def _read(self, prompts: Tensor, past: Output | None) -> Output:
        """Up to where the answer starts."""
        if self.is_causal:
            return self._run(input_ids=prompts, **self._continuing(past, [0] * len(prompts)) if past else {})
        start = self.transformer.generation_config.decoder_start_token_id
        return self._run(input_ids=prompts, decoder_input_ids=self._tensor([[start]] * len(prompts)))

    def _score(self, endings: list[list[int]], prompts: Tensor, output: Output) -> Tensor:
        scores = _log_softmax(output, 1)[:, 0, self._tensor([ending[0] for ending in endings])]
        if not (longer := [number for number, ending in enumerate(endings) if len(ending) > 1]):
            return scores
        # A row for each prompt and longer answer. Padding follows an answer, and so cannot reach it.
        width, rows = max(map(len, endings)), np.repeat(np.arange(len(prompts)), len(longer)).tolist()
        tokens = self._tensor([(endings[each] + [-1] * width)[:width] for each in longer] * len(prompts))
        given, wanted = tokens[:, :-1].clamp(min=0), tokens[:, 1:]
        if self.is_recurrent:
            inputs = {"input_ids": torch.cat([prompts[self._tensor(rows)], given], dim=1)}
        else:
            inputs = {"input_ids" if self.is_causal else "decoder_input_ids": given} | self._continuing(output, rows)
        steps = _log_softmax(self._run(width - 1, **inputs), width - 1).gather(2, wanted.clamp(min=0)[..., None])
        rests = steps[..., 0].masked_fill(wanted < 0, 0).sum(dim=1)
        return scores.index_add(1, self._tensor(longer), rests.view(len(prompts), -1))

    def _run(self, last_positions: int = 1, **inputs: Any) -> Output:
        """With logits for at least that many positions."""
        wanted = {"logits_to_keep": last_positions} if self.is_causal else {}
        return self.transformer(**inputs, **wanted, use_cache=True)

    def _continuing(self, output: Output, rows: list[int]) -> dict[str, Any]:
        """The inputs with which a forward pass goes on from those rows of an earlier one."""
        # The cache's name varies with the architecture and the version of transformers.
        inputs: dict[str, Any] = {name: copy.deepcopy(each) for name, each in output.items() if isinstance(each, Cache)}
        if not inputs:
            raise UserError(f"A {self.transformer.config.model_type} model keeps no cache. Choose another kind.")
        for cache in inputs.values():
            cache.reorder_cache(self._tensor(rows))
        if not self.is_causal:
            inputs["encoder_outputs"] = (output.encoder_last_hidden_state[self._tensor(rows)],)
        return inputs

    def _batches(self, lengths: list[int]) -> Iterator[list[int]]:
        room = _TOKENS_ON_CPU if self.transformer.device.type == "cpu" else _TOKENS_ON_GPU
        for length, group in groupby(np.argsort(lengths, kind="stable").tolist(), key=lengths.__getitem__):
            rows, size = list(group), max(room // length, 1)
            yield from (rows[start : start + size] for start in range(0, len(rows), size))

    def _check_length(self, length: int) -> None:
        limit = getattr(self.transformer.config.get_text_config(), "max_position_embeddings", None)  # T5 has none
        if limit and length > limit:
            raise UserError(
                f"A prompt has {length:,} tokens, and the language model reads {limit:,}. "
                "Lower shots, most_replies or most_characters."
            )

    def _tensor(self, numbers: list[Any]) -> Tensor:
        return torch.tensor(numbers, device=self.transformer.device)


def _log_softmax(output: Output, last_positions: int) -> Tensor:
    logits: Tensor = output.logits[:, -last_positions:]
    return logits.float().log_softmax(dim=2)


def _common_start(prompts: list[list[int]]) -> list[int]:
    """It leaves each prompt at least one token."""
    columns = zip(*(prompt[:-1] for prompt in prompts), strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
