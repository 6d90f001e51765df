"""A synthetic corpus about made-up creatures, with the shortcut that real ones have.

All posts of an event share its label and its keywords, so a split that mixes events is easy. Only the
publishers' style and the replies' stance carry over to new events, and both are noisy.
"""

import random
from typing import Any

import pyarrow as pa

from rumorray.data.corpus import Corpus
from rumorray.data.rumor_datasets import LABELS
from rumorray.data.schema import POSTS, REPLY, REPOST, SOURCE

_EVENTS, _PUBLISHERS, _READERS = 64, 60, 300
_START, _MINUTE, _DAY = 946_684_800_000, 60_000, 86_400_000

_SYLLABLES = ("zor", "blip", "quo", "vex", "mun", "dral", "fip", "gno", "yub", "plox", "wim", "krel")
_FILLER = ("the", "a", "near", "today", "seen", "again", "giant", "tiny", "moon", "river", "tower", "cloud")
_STYLE = {
    "non-rumor": ("bulletin", "scheduled", "annual"),
    "false": ("shocking", "secret", "unbelievable"),
    "true": ("witnessed", "photographed", "measured"),
    "unverified": ("allegedly", "reportedly", "perhaps"),
}
_STANCE = {
    "non-rumor": ("thanks", "noted", "lovely"),
    "false": ("hoax", "nonsense", "fake"),
    "true": ("confirmed", "indeed", "correct"),
    "unverified": ("source?", "really?", "proof?"),
}

Row = dict[str, Any]


def build_demo(seed: int = 0) -> Corpus:
    rng = random.Random(seed)
    rows: list[Row] = []
    for event in range(_EVENTS):
        label = LABELS[event % len(LABELS)]
        keywords = ["".join(rng.choices(_SYLLABLES, k=3)) for _ in range(4)]
        day = _START + rng.randrange(365) * _DAY
        for number in range(rng.randint(3, 14)):
            leaning = _mostly(label, 0.45, rng)
            words = [
                *rng.sample(keywords, 3),
                *rng.choices(_FILLER, k=4),
                rng.choice(_STYLE[_mostly(leaning, 0.6, rng)]),
            ]
            source = {
                "id": f"demo-{event}-{number}",
                "kind": SOURCE,
                "text": " ".join(rng.sample(words, len(words))),
                "publisher": f"publisher-{rng.randrange(LABELS.index(leaning), _PUBLISHERS, len(LABELS))}",
                "time": day + rng.randrange(_DAY),
                "label": label,
                "event": f"event-{event}",
            }
            rows += _thread(source, keywords, rng)
    return Corpus.from_posts(pa.Table.from_pylist(rows, schema=POSTS), LABELS)


def _mostly(label: str, chance: float, rng: random.Random) -> str:
    return label if rng.random() < chance else rng.choice(LABELS)


def _thread(source: Row, keywords: list[str], rng: random.Random) -> list[Row]:
    posts = [source]
    for number in range(rng.randint(0, 12)):
        parent = source if rng.random() < 0.6 else rng.choice(posts)
        post = {
            "id": f"{source['id']}:{number}",
            "parent_id": parent["id"],
            "kind": REPOST,
            "publisher": f"reader-{rng.randrange(_READERS)}",
            "time": parent["time"] + rng.randint(1, 120) * _MINUTE,
        }
        if rng.random() < 0.6:
            stance = rng.choice(_STANCE[_mostly(source["label"], 0.3, rng)])
            post |= {
                "kind": REPLY,
                "text": " ".join([stance, rng.choice(keywords), *rng.choices(_FILLER, k=2)]),
            }
        posts.append(post)
    return posts
