import pyarrow as pa
import pytest

from rumorray.data.schema import STRING
from rumorray.data.text import Vocabulary, tokenize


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
