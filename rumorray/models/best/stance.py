"""How a thread's replies take its source, by cues that are the same whatever the story."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from rumorray.data.arrays import Floats
from rumorray.models.best.texts import Texts

_ENGLISH = {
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
_CHINESE = {
    "question": "\N{FULLWIDTH QUESTION MARK}",
    "exclamation": "\N{FULLWIDTH EXCLAMATION MARK}",
    "denial": "假的|假消息|假新闻|造假|不实|辟谣|造谣|骗人|胡说|扯淡",
    "call for evidence": "求证|证实|核实|证据|来源|出处",
    "doubt": "真的吗|真的么|真的假的|是真的|真假|不会吧|不可能",
    "negation": "不是|没有",
    "grief": "蜡烛|祈福|默哀|安息|一路走好",
    "laughter": "哈哈|笑死|搞笑",
    "surprise": "天啊|天哪|吃惊|震惊",
    "hearsay": "谣言|传言|据说|听说|如果属实",
}
CUES = {"en": _ENGLISH, "zh": _CHINESE}


def cue_shares(replies: Texts, languages: Sequence[str]) -> Floats:
    """Threads by cues: the share of a thread's replies that have the cue in any of those languages."""
    lowered = pc.utf8_lower(replies.posts)
    cues = ("|".join(CUES[each][name] for each in languages if name in CUES[each]) for name in _ENGLISH)
    hits = (pc.match_substring_regex(lowered, cue).to_numpy(zero_copy_only=False) for cue in cues)
    counts = np.column_stack([np.bincount(replies.thread_of, hit, replies.threads) for hit in hits])
    return (counts / np.maximum(replies.counts, 1)[:, None]).astype(np.float32)
