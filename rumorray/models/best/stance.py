"""How a thread's replies take its source, by English cues that are the same whatever the story."""

import numpy as np
import pyarrow.compute as pc

from rumorray.data.arrays import Floats
from rumorray.models.best.texts import Texts

CUES = {
    "question": r"\?",
    "exclamation": r"!",
    "denial": r"\b(fake|hoax|false|untrue|not true|not real|debunk\w*|snopes|lies?|lying|liar|bullshit|bs|satire|parody"
    r"|photoshop\w*)\b",
    "call for evidence": r"\b(sources?|proof|evidence|link|citation|confirm\w*|verif\w*|unconfirmed)\b",
    "doubt": r"\b(really|seriously|is this|is it|is that|for real|sure)\b",
    "negation": r"\b(not|no|never)\b|n['\x{2019}]t",
    "grief": r"\b(rip|r\.i\.p|pray\w*|thoughts|sad|tragic|condolences)\b",
    "laughter": r"\b(lol|lmao|haha\w*|joke|kidding)\b",
    "surprise": r"\b(wtf|omg|wow|what the)\b",
    "link": r"\burl\b",
    "hearsay": r"\b(rumou?r\w*|alleged\w*|reported\w*|apparently|if true|supposedly)\b",
}


def cue_shares(replies: Texts) -> Floats:
    """Threads by cues: the share of a thread's replies that have the cue."""
    lowered = pc.utf8_lower(replies.posts)
    hits = (pc.match_substring_regex(lowered, cue).to_numpy(zero_copy_only=False) for cue in CUES.values())
    counts = np.column_stack([np.bincount(replies.thread_of, hit, replies.threads) for hit in hits])
    return (counts / np.maximum(replies.counts, 1)[:, None]).astype(np.float32)
