"""Groups of near-duplicate texts and of texts on one story, in near-linear time.

Both functions take Arrow strings and give a group number a text, from 0 in order of first appearance.
Case, punctuation, word order, links, @mentions and "RT" are ignored. A missing text is a group of its own.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rumorray.data.arrays import Floats, Ints, Mask, group_codes
from rumorray.data.schema import STRING

LEAST_SHARED_WORDS = 0.75  # of the words in either of two near-duplicates
LEAST_STORY_SIMILARITY = 0.1  # mean TF-IDF cosine between the texts of two groups that merge

_NOISE = r"https?://.*|^www\..*|pic\.twitter\.com/.*|@\w+|^(rt|url|&amp;)$"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_BANDS, _HASHES_IN_BAND = 6, 3
_KEYWORDS = 8
_COMPARISONS = 1_000_000
_ROUNDS = (3, 2, 1.5, 1.2, 1, 1, 1)  # times the least similarity: the closest groups merge first
_LEAST_MEAN_WEIGHT = 0.01
_PAIRS_AT_ONCE = 20_000

Pairs = tuple[Ints, Ints]


def duplicate_groups(texts: pa.Array | pa.ChunkedArray) -> Ints:
    """Texts share a group if a chain of near-duplicates joins them."""
    return _duplicates(texts)[0]


def story_groups(texts: pa.Array | pa.ChunkedArray, least_similarity: float = LEAST_STORY_SIMILARITY) -> Ints:
    """Texts share a group if they are near-duplicates or have telling words in common.

    Groups merge by their mean similarity, so that a few go-betweens do not chain unrelated stories.
    """
    copies, words = _duplicates(texts)
    vectors = _tf_idf(words[_firsts(copies)])
    left, right = _distinct_pairs(*np.concatenate([_sharing_a_word(vectors), _sharing_two_keywords(vectors)], axis=1))
    stories: Ints = np.arange(vectors.shape[0])
    means = vectors
    for strictness in _ROUNDS:
        similarity = _dot(means, left, right)
        close = similarity >= least_similarity
        left, right, similarity = left[close], right[close], similarity[close]
        linked = _are_closest(left, right, similarity) & (similarity >= strictness * least_similarity)
        merged = _components(means.shape[0], left[linked], right[linked])
        stories = merged[stories]
        left, right = _distinct_pairs(merged[left], merged[right])
        if not len(left):
            break
        means = _means(vectors, stories, np.concatenate([left, right]))
    return stories[copies]


def _duplicates(texts: pa.Array | pa.ChunkedArray) -> tuple[Ints, sparse.csr_array]:
    """Each text's group, and which words it holds. MinHash proposes pairs, and their words decide."""
    whole = pa.chunked_array(texts if isinstance(texts, pa.ChunkedArray) else [texts]).cast(STRING).combine_chunks()
    words = _word_sets(whole)
    sizes = np.diff(words.indptr)
    worded, wordless = np.flatnonzero(sizes), np.flatnonzero(sizes == 0)
    links = [_neighbours(wordless, group_codes(whole.take(wordless)))]
    rng, held = np.random.default_rng(0), words.indices.astype(np.intp)  # else `take` converts them each time

    def hashed(combine: np.ufunc, dtype: type[np.uint32 | np.uint64]) -> Ints:
        hashes = rng.integers(np.iinfo(dtype).max, size=words.shape[1], dtype=dtype)
        combined: Ints = combine.reduceat(hashes.take(held), words.indptr[worded])
        return combined

    whole_sets = hashed(np.add, np.uint64)
    links.append(_neighbours(worded, whole_sets))
    distinct = np.ones(len(sizes), dtype=bool)
    distinct[links[-1][1]] = False
    proposed = []
    for _ in range(_BANDS):
        keys = np.zeros(len(worded), dtype=np.uint64)
        for _ in range(_HASHES_IN_BAND):
            keys = keys * np.uint64(0x9E3779B97F4A7C15) + hashed(np.minimum, np.uint32)
        proposed.append(_neighbours(worded[distinct[worded]], keys[distinct[worded]]))
    left, right = _distinct_pairs(*np.concatenate(proposed, axis=1))
    shared = _dot(words, left, right)
    alike = shared >= LEAST_SHARED_WORDS * (sizes[left] + sizes[right] - shared)
    return _components(len(sizes), *np.concatenate([*links, (left[alike], right[alike])], axis=1)), words


def _word_sets(texts: pa.Array) -> sparse.csr_array:
    """Which words (columns) each text (row) holds. Only distinct tokens are cleaned, which saves most of the work."""
    tokens, spellings = _occurrences(texts)
    cleaned = pc.utf8_lower(spellings)
    for pattern, replacement in ((_NOISE, ""), (r"[^\pL\pM\pN]+", " "), (_UNSPACED, r" \0 ")):
        cleaned = pc.replace_substring_regex(cleaned, pattern, replacement)
    parts, vocabulary = _occurrences(cleaned)
    words = tokens @ parts[:, np.flatnonzero(pc.binary_length(vocabulary).to_numpy())]
    words.data[:] = 1
    words.sort_indices()
    return words


def _occurrences(texts: pa.Array) -> tuple[sparse.csr_array, pa.Array]:
    split = pc.ascii_split_whitespace(texts.fill_null(""))
    encoded = split.values.dictionary_encode()
    entries = np.ones(len(encoded), dtype=np.float32), encoded.indices.to_numpy(), split.offsets.to_numpy()
    return sparse.csr_array(entries, shape=(len(texts), len(encoded.dictionary))), encoded.dictionary


def _tf_idf(words: sparse.csr_array) -> sparse.csr_array:
    """Rows of unit length, less the words that no other text has."""
    counts = np.bincount(words.indices, minlength=words.shape[1])
    rarity = np.log((1 + words.shape[0]) / (1 + counts)).astype(np.float32)
    lengths = np.sqrt(words @ rarity**2).clip(1e-6)
    weights = (rarity * (counts > 1))[words.indices] / np.repeat(lengths, np.diff(words.indptr))
    vectors = sparse.csr_array((weights, words.indices, words.indptr), shape=words.shape)
    vectors.eliminate_zeros()
    return vectors


def _sharing_a_word(vectors: sparse.csr_array) -> Pairs:
    """Texts near each other among those with the same word, as far as a budget goes. A large corpus gets none."""
    pairs = [np.empty((2, 0), dtype=np.int64)]
    if reach := min(_COMPARISONS // max(vectors.nnz, 1), vectors.shape[0]):
        words, texts = vectors.T.tocsr().nonzero()
        for step in range(1, reach + 1):
            same = np.flatnonzero(words[step:] == words[:-step])
            pairs.append(np.stack([texts[same], texts[same + step]]))
    left, right = np.concatenate(pairs, axis=1)
    return left, right


def _sharing_two_keywords(vectors: sparse.csr_array) -> Pairs:
    """Pairs that chain the texts with the same two among their rarest words, which is seldom chance."""
    count, size = vectors.shape
    by_rarity = np.argsort(np.argsort(np.bincount(vectors.indices, minlength=size), kind="stable")).astype(np.int32)
    ranked = sparse.csr_array((vectors.data.copy(), by_rarity[vectors.indices], vectors.indptr), shape=vectors.shape)
    ranked.sort_indices()
    hashes = np.random.default_rng(0).integers(2**62, size=size)
    # A key's low bits hold its text, so that one plain sort groups them.
    low = (1 << count.bit_length()) - 1
    keys = []
    for second in range(1, _KEYWORDS):
        texts = np.flatnonzero(np.diff(ranked.indptr) > second)
        keywords = [hashes[ranked.indices[ranked.indptr[texts] + place]] for place in range(second + 1)]
        keys += [(first ^ keywords[second]) & ~low | texts for first in keywords[:second]]
    ordered = np.concatenate(keys)
    ordered.sort()
    same = np.flatnonzero((ordered[1:] ^ ordered[:-1]) <= low)
    return ordered[same] & low, ordered[same + 1] & low


def _are_closest(left: Ints, right: Ints, similarity: Floats) -> Mask:
    """The pairs in which one is the other's closest."""
    best = np.zeros(right.max(initial=0) + 1, dtype=similarity.dtype)
    np.maximum.at(best, left, similarity)
    np.maximum.at(best, right, similarity)
    closest: Mask = (similarity == best[left]) | (similarity == best[right])
    return closest


def _means(vectors: sparse.csr_array, groups: Ints, wanted: Ints) -> sparse.csr_array:
    """The wanted groups' mean vectors without their least weights, so that a large one is no dearer to compare."""
    sizes = np.bincount(groups)
    members = np.flatnonzero(np.bincount(wanted, minlength=len(sizes))[groups])
    shares = (1 / sizes[groups[members]]).astype(np.float32)
    places = groups[members].astype(np.int32), members.astype(np.int32)
    means = sparse.csr_array((shares, places), shape=(len(sizes), len(groups))) @ vectors
    means.data[means.data < _LEAST_MEAN_WEIGHT] = 0
    means.eliminate_zeros()
    means.sort_indices()
    return means


def _dot(rows: sparse.csr_array, left: Ints, right: Ints) -> Floats:
    products = np.empty(len(left), dtype=np.float32)
    for start in range(0, len(left), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        products[part] = rows[left[part]].multiply(rows[right[part]]).sum(axis=1)
    return products


def _neighbours(items: Ints, keys: Ints) -> Pairs:
    """Pairs that chain the items of each key."""
    order = np.argsort(keys)
    same = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    return items[order[same]], items[order[same + 1]]


def _distinct_pairs(left: Ints, right: Ints) -> Pairs:
    codes = np.sort((np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right))[left != right])
    codes = codes[np.diff(codes, prepend=-1) > 0]
    return codes >> 32, codes & 0xFFFFFFFF


def _components(count: int, left: Ints, right: Ints) -> Ints:
    graph = sparse.coo_array((np.ones(len(left), dtype=bool), (left, right)), shape=(count, count))
    groups: Ints = connected_components(graph, directed=False)[1].astype(np.int64)
    return groups


def _firsts(groups: Ints) -> Ints:
    """Where each group first appears, given that they are numbered in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))
