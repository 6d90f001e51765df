import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorray.data.claim_text import clean_claim


def test_the_papers_worked_example():
    tweet = (
        "There are now 10 new confirmed cases of #COVID19. Total now at 20, according to DOH | "
        "via @kristinesabillo https://twitter.com/kristinesabillo"
    )
    cleaned = "There are now number new confirmed cases of . Total now at number, according to DOH | via"
    assert clean_claim(tweet) == cleaned


@pytest.mark.parametrize(
    ("tweet", "cleaned"),
    [
        ("1,200,000 doses, 94.5% work, $3.", "number doses, number% work, $number."),
        ("5mg against H1N1", "number mg against H1N1"),
        ("#ваксина#COVID19 @d_1: 20 дози", ": number дози"),
        ("#टीका सुरक्षित है", "सुरक्षित है"),
        ("write to me@example.org about C#", "write to me@example.org about C#"),
        ("see:HTTPS://t.co/a1#x?y=2\u00a0and www.who.int/3 pic.twitter.com/x9", "see: and"),
        ("Q&amp;A &lt;3 &amp;lt;", "Q&A <number &lt;"),
        ("two\r\n\r\nlines ", "two lines"),
        ("", ""),
    ],
)
def test_cleaning(tweet, cleaned):
    assert clean_claim(tweet) == cleaned


@given(st.lists(st.text("abcéд.,!", min_size=1), max_size=8), st.sampled_from(["#tag1", "@user_2", "http://t.co/3"]))
def test_plain_words_survive_whatever_is_dropped_between_them(words, dropped):
    assert clean_claim(f" {dropped} ".join(words)) == " ".join(words)
