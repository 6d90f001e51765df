"""What the readers of tweets share."""

_SNOWFLAKE_EPOCH = 1_288_834_974_657
_FIRST_SNOWFLAKE = 10**13  # older ids were counters, and hold no time


def tweet_time(tweet_id: str) -> int | None:
    """When a tweet was posted, in milliseconds since 1970, as its id records it."""
    if not tweet_id.isdecimal() or not _FIRST_SNOWFLAKE <= int(tweet_id) < 2**63:
        return None
    return (int(tweet_id) >> 22) + _SNOWFLAKE_EPOCH
