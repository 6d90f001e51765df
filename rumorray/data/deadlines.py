"""Early detection: threads as they stood at a deadline."""

import math
import re
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import offsets_of
from rumorray.data.corpus import NO_TIME, Corpus
from rumorray.data.schema import FEATURE_PREFIX, REPLY, feature_types, with_columns

_SPELLING = re.compile(r"(\d+(?:\.\d+)?)\s*(%|min|h)")


@dataclass(frozen=True)
class Deadline:
    """The earliest share of each thread's replies, or all within some minutes of its source."""

    unit: Literal["all", "%", "min"] = "all"
    amount: Fraction = Fraction(0)

    @classmethod
    def parse(cls, text: str) -> Self:
        spelt = text.strip().lower()
        if spelt == "all":
            return cls()
        match = _SPELLING.fullmatch(spelt)
        if not match or (match[2] == "%" and Fraction(match[1]) > 100):
            raise ValueError("a deadline is 'all', a share such as '10%', or a time such as '60min' or '2h'")
        amount = Fraction(match[1])
        if match[2] == "%":
            return cls() if amount == 100 else cls("%", amount)
        return cls("min", amount * 60 if match[2] == "h" else amount)

    def __str__(self) -> str:
        return "all" if self.unit == "all" else f"{float(self.amount):.10g}{self.unit}"

    def cut(self, corpus: Corpus) -> Corpus:
        """The threads without anything later. What cannot be shown to be early goes too.

        That is a post with no time, and each numeric feature: a count such as of reposts was taken long afterwards.
        """
        if self.unit == "all":
            return corpus
        numbers = [name for name, kind in feature_types(corpus.posts).items() if kind == "number"]
        missing = {FEATURE_PREFIX + name: pa.nulls(len(corpus.posts), pa.float64()) for name in numbers}
        corpus = replace(corpus, posts=with_columns(corpus.posts, **missing)) if numbers else corpus
        if self.unit == "min":
            return corpus.keep(corpus.minutes <= float(self.amount))
        allowed = np.array([math.ceil(count * self.amount / 100) for count in corpus.reply_counts.tolist()])
        is_reply = corpus.is_kind(REPLY)
        replies_before = offsets_of(is_reply.astype(np.int64))[:-1]
        replies_before -= replies_before[corpus.starts][corpus.thread_of]
        # Reposts stay up to the last reply that does.
        return corpus.keep((replies_before < allowed[corpus.thread_of]) & (corpus.times != NO_TIME))
