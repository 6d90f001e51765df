"""The texts most like some others, by the TF-IDF cosine of their words."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from rumorray.data.same_claim import folded
from rumorray.data.similar import tf_idf, word_sets

_AT_ONCE = 2**23  # similarities


def word_vectors(texts: pa.Array) -> sparse.csr_array:
    """A row for each text. The product of two rows is their cosine."""
    return tf_idf(word_sets([folded(texts)])[0])


def nearest(texts: pa.Array, known: pa.Array, count: int, least_cosine: float) -> list[list[int]]:
    """For each text, the places of the known ones that are most like it, the closest first."""
    vectors, found = word_vectors(pa.concat_arrays([texts, known])), []
    asked, offered, step = vectors[: len(texts)], vectors[len(texts) :].T.tocsr(), _AT_ONCE // (len(known) + 1) + 1
    for start in range(0, len(texts), step):
        for cosines in (asked[start : start + step] @ offered).toarray():
            close = np.flatnonzero(cosines >= least_cosine)
            found.append(close[np.argsort(-cosines[close], kind="stable")[:count]].tolist())
    return found
