import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorray.data.schema import STRING
from rumorray.data.text import MOST_VECTORS, Vocabulary, rewritten_words, tokenize


def words(*texts):
    return tokenize(pa.array(texts, STRING))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It ISN\u2019T true, @Some_one! #hoax https://t.example/x?y=1", "it is not true , @some one ! # hoax url"),
        ("we've\n\tseen URL", "we have seen url"),
        ("Ваксина naïve 谣言", "ваксина naïve 谣 言"),
        ("  ... ", ""),
        (None, ""),
    ],
)
def test_words(text, expected):
    assert words(text).to_pylist() == [expected.split()]


def test_a_vocabulary_takes_the_most_frequent_words_and_counts_only_them():
    vocabulary = Vocabulary.learn(words("b b a a", "c c c rare"), size=2)
    assert vocabulary.words == ["c", "a"]
    assert vocabulary.count(words("a b a", None, "c")).toarray().tolist() == [[0, 2], [0, 0], [1, 0]]
    assert Vocabulary.learn(words("b b rare"), min_count=2).words == ["b"]


PIECES = st.sampled_from(["n't", "'re", "http://", "A", "é", "谣", " ", "\n", "\u00a0", ".", "#", "@b"])


@given(st.lists(st.lists(PIECES, max_size=8).map("".join), max_size=5))
def test_rewriting_each_run_once_gives_the_words_of_the_whole_text(texts):
    assert words(*texts).to_pylist() == rewritten_words(pa.array(texts, STRING)).to_pylist()


def test_a_table_of_vectors_holds_only_words_that_are_read_and_not_too_many():
    assert Vocabulary.for_vectors(words(*["a b c d far"] * 2), most_words=1).words == ["a", "b", "c", "d"]
    many = [f"w{number} w{number}" for number in range(MOST_VECTORS + 1)]
    assert len(Vocabulary.for_vectors(words(*many), most_words=50)) == MOST_VECTORS
