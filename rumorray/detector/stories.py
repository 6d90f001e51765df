"""Which queued posts tell one story, in whatever language, by a multilingual sentence encoder."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.models.encoder.backbone import Backbone
from rumorray.models.encoder.frozen import FrozenEncoder
from rumorray.models.encoder.pretrained import obtain
from rumorray.storage import home
from rumorray.training.context import Context

LEAST_COSINE = 0.8
_MOST_TOKENS = 96
_NOT_THE_STORY = r"https?://\S+|@\w+:?|^RT\b|#"


def same_stories(texts: pa.Array, encoder: str) -> list[list[int]]:
    """For each text, the places of the others that tell its story."""
    context = Context(inputs={"encoder": obtain(encoder, home())})
    frozen = FrozenEncoder.pretrained(Backbone(encoder, None, _MOST_TOKENS), "float32", context)
    plain = pc.replace_substring_regex(texts, _NOT_THE_STORY, " ")
    vectors = replace(frozen, cache=None).embed(plain)  # a user's feed is not cached
    has_words = pc.match_substring_regex(plain, r"\pL").to_numpy(zero_copy_only=False)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) * has_words[:, None]
    close = (np.flatnonzero(units @ unit >= LEAST_COSINE) for unit in units)
    return [others[others != place].tolist() for place, others in enumerate(close)]
