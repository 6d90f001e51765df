"""Groups of near-duplicate texts and of texts on one story, in near-linear time.

The functions take Arrow strings and give a group number a text, from 0 in order of first appearance.
Case, punctuation, word order, links, @mentions and "RT" are ignored. A missing text is a group of its own.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rumorray.data.arrays import Floats, Ints, Mask, Ragged, group_codes, offsets_of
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
_AT_ONCE = 20_000  # texts or pairs, so that no step needs a copy of all words
_KEYWORD_PARTS = 16

Pairs = tuple[Ints, Ints]


def duplicate_groups(texts: pa.Array | pa.ChunkedArray) -> Ints:
    """Texts share a group if a chain of near-duplicates joins them."""
    return _duplicates([texts])[0]


def story_groups(texts: pa.Array | pa.ChunkedArray, least_similarity: float = LEAST_STORY_SIMILARITY) -> Ints:
    """Texts share a group if they are near-duplicates or have telling words in common."""
    return copies_and_stories([texts], least_similarity)[1]


def copies_and_stories(texts: Iterable[pa.Array], least_similarity: float = LEAST_STORY_SIMILARITY) -> Pairs:
    """Both groupings. Stories merge by their mean similarity, so that a few go-betweens do not chain unrelated ones."""
    copies, vectors = _duplicates(texts)
    vectors = vectors[_firsts(copies)]
    vectors = tf_idf(vectors)
    left, right = _distinct_pairs([_sharing_a_word(vectors)], _sharing_two_keywords(vectors))
    stories: Ints = np.arange(vectors.shape[0])
    similarity = _dot(vectors, left, right)
    for later, strictness in enumerate(_ROUNDS):
        if later:
            similarity = _dot(_means(vectors, stories, np.concatenate([left, right])), left, right)
        close = similarity >= least_similarity
        left, right, similarity = left[close], right[close], similarity[close]
        linked = _are_closest(left, right, similarity) & (similarity >= strictness * least_similarity)
        merged = _components(int(stories.max(initial=-1)) + 1, left[linked], right[linked])
        stories = merged[stories]
        left, right = _distinct_pairs([(merged[left], merged[right])])
        if not len(left):
            break
    return copies, stories[copies]


def _duplicates(texts: Iterable[pa.Array]) -> tuple[Ints, sparse.csr_array]:
    """Each text's group, and which words it holds. MinHash proposes pairs, and their words decide."""
    words, wordless_texts = word_sets(texts)
    pa.default_memory_pool().release_unused()
    sizes = np.diff(words.indptr)
    worded = np.flatnonzero(sizes)
    links = [_neighbours(np.flatnonzero(sizes == 0), group_codes(wordless_texts))]
    rng, bounds = np.random.default_rng(0), np.append(words.indptr[worded], words.nnz)

    def hashed(combine: np.ufunc, dtype: type[np.uint32 | np.uint64]) -> Ints:
        hashes = rng.integers(np.iinfo(dtype).max, size=words.shape[1], dtype=dtype)
        combined = np.empty(len(worded), dtype)
        for part in _parts(len(worded)):
            starts, end = bounds[part], bounds[part.stop]
            combined[part] = combine.reduceat(hashes.take(words.indices[starts[0] : end]), starts - starts[0])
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
    left, right = _distinct_pairs(proposed)
    shared = _dot(words, left, right)
    alike = shared >= LEAST_SHARED_WORDS * (sizes[left] + sizes[right] - shared)
    return _components(len(sizes), *np.concatenate([*links, (left[alike], right[alike])], axis=1)), words


def word_sets(texts: Iterable[pa.Array]) -> tuple[sparse.csr_array, pa.Array]:
    """Which words (columns) each text (row) holds, and the texts that have none."""
    chunks = (chunk.cast(STRING) for each in texts for chunk in getattr(each, "chunks", [each]))
    sizes, held, wordless, vocabularies = [np.empty(0, np.int32)], [np.empty(0, np.int32)], [], []
    for block in (chunk[part] for chunk in chunks for part in _parts(len(chunk))):
        # Only distinct tokens are cleaned, and of those not the plain words, which saves most of the work.
        tokens, spellings = _occurrences(block)
        lower = pc.utf8_lower(spellings)
        is_odd = pc.or_(pc.invert(pc.ascii_is_alpha(lower)), pc.is_in(lower, pa.array(["rt", "url"], STRING)))
        odd = lower.filter(is_odd)
        for pattern, replacement in ((_NOISE, ""), (r"[^\pL\pM\pN]+", " "), (_UNSPACED, r" \0 ")):
            odd = pc.replace_substring_regex(odd, pattern, replacement)
        parts, vocabulary = _occurrences(pc.replace_with_mask(lower, is_odd, odd))
        filled = np.flatnonzero(pc.binary_length(vocabulary).to_numpy())
        words = tokens @ parts[:, filled]
        sizes.append(np.diff(words.indptr))
        held.append(words.indices.astype(np.int32))
        wordless.append(block.filter(sizes[-1] == 0))
        vocabularies.append(vocabulary.take(filled))
    encoded = pa.chunked_array(vocabularies, STRING).dictionary_encode().combine_chunks()
    numbers, starts = encoded.indices.to_numpy(), offsets_of(np.array(list(map(len, vocabularies))))
    for start, local in zip(starts, held[1:], strict=False):
        local[:] = numbers[start + local]
    indices, offsets = np.concatenate(held), offsets_of(np.concatenate(sizes)).astype(np.int32)
    shape = len(offsets) - 1, len(encoded.dictionary)
    words = sparse.csr_array((np.ones(len(indices), np.int8), indices, offsets), shape=shape)
    words.sort_indices()
    return words, pa.chunked_array(wordless, STRING).combine_chunks()


def _occurrences(texts: pa.Array) -> tuple[sparse.csr_array, pa.Array]:
    split = pc.ascii_split_whitespace(texts.fill_null(""))
    encoded = split.values.dictionary_encode()
    entries = np.ones(len(encoded), dtype=np.float32), encoded.indices.to_numpy(), split.offsets.to_numpy()
    return sparse.csr_array(entries, shape=(len(texts), len(encoded.dictionary))), encoded.dictionary


def tf_idf(words: sparse.csr_array) -> sparse.csr_array:
    """Rows of unit length, less the words that no other text has."""
    counts = _text_counts(words)
    rarity = np.log((1 + words.shape[0]) / (1 + counts)).astype(np.float32)
    weights = (rarity * (counts > 1))[words.indices]
    for part in _parts(words.shape[0]):
        rows = words[part]
        lengths = np.sqrt(rows @ rarity**2).clip(1e-6)
        weights[words.indptr[part.start] : words.indptr[part.stop]] /= np.repeat(lengths, np.diff(rows.indptr))
    vectors = sparse.csr_array((weights, words.indices, words.indptr), shape=words.shape)
    vectors.eliminate_zeros()
    return vectors


def _text_counts(words: sparse.csr_array) -> Ints:
    counts = np.zeros(words.shape[1], np.int64)
    np.add.at(counts, words.indices, 1)  # `bincount` would copy them all
    return counts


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


def _sharing_two_keywords(vectors: sparse.csr_array) -> Iterator[Pairs]:
    """Pairs that chain the texts with the same two among their rarest words, which is seldom chance."""
    count, size = vectors.shape
    by_rarity = np.argsort(np.argsort(_text_counts(vectors), kind="stable")).astype(np.int32)
    keywords = np.full((_KEYWORDS, count), -1, np.int32)
    for part in _parts(count):
        rows = vectors[part]
        ranked = sparse.csr_array((rows.data, by_rarity[rows.indices], rows.indptr), shape=rows.shape).sorted_indices()
        rarest = Ragged(ranked.indices, ranked.indptr).head(_KEYWORDS)
        rows = rarest.row_of
        keywords[np.arange(len(rows)) - rarest.offsets[rows], part.start + rows] = rarest.values
    hashes = np.random.default_rng(0).integers(2**62, size=size)
    # A key's low bits hold its text, so that one plain sort groups them.
    low, shares = (1 << count.bit_length()) - 1, (keywords % _KEYWORD_PARTS).astype(np.int8)
    for share in range(_KEYWORD_PARTS):
        keys = []
        for first in range(_KEYWORDS - 1):
            texts = np.flatnonzero(shares[first] == share)
            for second in range(first + 1, _KEYWORDS):
                texts = texts[keywords[second, texts] >= 0]
                keys.append((hashes[keywords[first, texts]] ^ hashes[keywords[second, texts]]) & ~low | texts)
        ordered = np.sort(np.concatenate(keys))
        same = np.flatnonzero((ordered[1:] ^ ordered[:-1]) <= low)
        yield ordered[same] & low, ordered[same + 1] & low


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


def _parts(count: int) -> Iterator[slice]:
    return (slice(start, min(start + _AT_ONCE, count)) for start in range(0, count, _AT_ONCE))


def _dot(rows: sparse.csr_array, left: Ints, right: Ints) -> Floats:
    products = np.empty(len(left), dtype=np.float32)
    for part in _parts(len(left)):
        products[part] = rows[left[part]].multiply(rows[right[part]]).sum(axis=1)
    return products


def _neighbours(items: Ints, keys: Ints) -> Pairs:
    """Pairs that chain the items of each key."""
    order = np.argsort(keys)
    same = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    return items[order[same]], items[order[same + 1]]


def _distinct_pairs(*proposals: Iterable[Pairs]) -> Pairs:
    codes = np.empty(0, np.int64)
    for left, right in chain(*proposals):
        more = np.sort((np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right))[left != right])
        codes = np.concatenate([codes, more])
        codes.sort(kind="stable")  # which merges the two runs
        codes = codes[np.append(True, codes[1:] != codes[:-1])[: len(codes)]]
    return (codes >> 32).astype(np.int32), codes.astype(np.int32)


def _components(count: int, left: Ints, right: Ints) -> Ints:
    graph = sparse.coo_array((np.ones(len(left), dtype=bool), (left, right)), shape=(count, count))
    groups: Ints = connected_components(graph, directed=False)[1].astype(np.int64)
    return groups


def _firsts(groups: Ints) -> Ints:
    """Where each group first appears, given that they are numbered in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))
