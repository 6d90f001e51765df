"""What the readers of tweets share."""

from collections.abc import Mapping
from typing import Any

SNOWFLAKE_EPOCH = 1_288_834_974_657
_FIRST_SNOWFLAKE = 10**13  # older ids were counters, and hold no time


def tweet_time(tweet_id: str) -> int | None:
    """When a tweet was posted, in milliseconds since 1970, as its id records it."""
    if not tweet_id.isdecimal() or not _FIRST_SNOWFLAKE <= int(tweet_id) < 2**63:
        return None
    return (int(tweet_id) >> 22) + SNOWFLAKE_EPOCH


def has_link(tweet: Mapping[str, Any]) -> bool:
    """Of a v1.1 tweet object. A picture or a quoted tweet is a link in the text, and today's API lists it as a URL."""
    original = tweet.get("retweeted_status") or tweet
    entities = (original.get("extended_tweet") or original).get("entities") or {}
    return bool(entities.get("urls") or entities.get("media") or original.get("quoted_status_permalink"))
