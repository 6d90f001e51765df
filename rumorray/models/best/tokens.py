"""Static vectors: a text as the weighted sum of an encoder's token embeddings. Scoring needs no torch."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from tokenizers import Tokenizer

from rumorray.data.arrays import Floats, Ragged, offsets_of
from rumorray.models.encoder.backbone import Backbone
from rumorray.models.state import Array

_LEAD = 16  # a token this far into a post counts half as much as the first
_LONGEST_WORD = 200  # letters, of which scripts without blanks make one word


@dataclass(frozen=True, eq=False)
class TokenVectors:
    tokenizer: str  # as tokenizer.json has it
    table: Array  # tokens by width, in float16
    max_tokens: int

    @classmethod
    def pretrained(cls, folder: Path, backbone: Backbone) -> Self:
        from rumorray.models.encoder.loading import load_encoder

        transformer, tokenizer = load_encoder(folder, backbone.name, layers=1)
        table = transformer.get_input_embeddings().weight.detach().half().numpy()
        return cls(tokenizer.backend_tokenizer.to_str(), table, backbone.max_tokens)

    def embed(self, texts: pa.Array) -> Floats:
        """With square roots of the counts, as in `Terms`, so that a text's length does not set its vector's."""
        tokens = self._tokens(texts)
        places = (np.arange(len(tokens.values)) - tokens.offsets[tokens.row_of]).astype(np.float32)
        used, columns = np.unique(tokens.values, return_inverse=True)
        counts = sparse.csr_array((1 / (1 + places / _LEAD), columns, tokens.offsets), (len(texts), len(used)))
        counts.sum_duplicates()
        vectors: Floats = counts.sqrt() @ self.table[used].astype(np.float32)
        vectors /= np.sqrt(np.maximum(counts.sum(axis=1), 1))[:, None]
        return vectors

    def _tokens(self, texts: pa.Array) -> Ragged:
        """Each distinct word is cut up once."""
        split = pc.list_slice(pc.utf8_split_whitespace(texts), 0, self.max_tokens)
        words = split.flatten().dictionary_encode()
        spelt = [word and f" {word[:_LONGEST_WORD]}" for word in words.dictionary.to_pylist()]
        pieces = [each.ids for each in self._tokenizer.encode_batch_fast(spelt, add_special_tokens=False)]
        lengths = np.fromiter(map(len, pieces), np.int64)
        of_words = Ragged(np.fromiter(chain.from_iterable(pieces), np.int64), offsets_of(lengths))
        tokens = of_words.take(words.indices.to_numpy())
        return Ragged(tokens.values, tokens.offsets[split.offsets.to_numpy()]).head(self.max_tokens)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_str(self.tokenizer)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer
