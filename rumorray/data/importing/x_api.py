"""Tweets as versions 1.1 and 2 of the X API give them, as rows with our column names."""

import html
from typing import Any

from rumorray.data.readers.tweets import has_link
from rumorray.data.schema import REPLY, REPOST, SOURCE

Object = dict[str, Any]

_LISTS_OF_POSTS = ("data", "statuses", "results", "tweets", "posts")
_ONLY_IN_V2 = frozenset({"edit_history_tweet_ids", "edit_history_post_ids", "referenced_tweets", "public_metrics"})


def unpack(value: Any) -> list[Any]:
    """The posts in a JSON value, which is one post, a list, or a response. A tweet keeps keys that a user added."""
    if isinstance(value, list):
        return [post for item in value for post in unpack(item)]
    if not isinstance(value, dict):
        return [value]
    try:
        return _posts(value)
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError("a tweet has a field of the wrong shape") from error


def _posts(value: Object) -> list[Any]:
    if "text" in value or "full_text" in value:
        if "id_str" in value or "in_reply_to_status_id" in value or _is_object(value.get("user"), "screen_name"):
            return [_plain(value) | _from_v1(value)]
        if "id" in value and (not _ONLY_IN_V2.isdisjoint(value) or ("author_id" in value and "created_at" in value)):
            return [_plain(value) | _from_v2(value, value.get("author"))]
        return [value]
    data = value.get("data")
    tweets = [data] if isinstance(data, dict) else data
    if isinstance(tweets, list) and tweets and all(_is_object(tweet, "id", "text") for tweet in tweets):
        users = {user["id"]: user for user in value.get("includes", {}).get("users", ())}
        return [_plain(tweet) | _from_v2(tweet, users.get(tweet.get("author_id"))) for tweet in tweets]
    if _is_object(value.get("meta"), "result_count"):
        return []  # a page with no results
    lists = [value[key] for key in _LISTS_OF_POSTS if isinstance(value.get(key), list)]
    return unpack(lists[0]) if lists and all(isinstance(item, dict) for item in lists[0]) else [value]


def _plain(tweet: Object) -> Object:
    """Without its nested objects, which are most of its size."""
    return {key: value for key, value in tweet.items() if not isinstance(value, dict | list)}


def _is_object(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def _from_v1(tweet: Object) -> Object:
    user, whole = tweet.get("user") or {}, tweet.get("extended_tweet") or tweet
    reposted = tweet.get("retweeted_status")
    answered = tweet.get("in_reply_to_status_id_str") or tweet.get("in_reply_to_status_id")
    return _row(
        tweet,
        id=_id(tweet),
        parent_id=_id(reposted) if reposted else answered,
        kind=REPOST if reposted else REPLY if answered else SOURCE,
        text=whole.get("full_text") or whole.get("text"),
        publisher=_id(user),
        followers=user.get("followers_count"),
        following=user.get("friends_count"),
        posts=user.get("statuses_count"),
        likes=tweet.get("favorite_count"),
        retweets=tweet.get("retweet_count"),
        verified=user.get("verified"),
        has_url=has_link(tweet) if whole.get("entities") else None,
    )


def _from_v2(tweet: Object, user: Any) -> Object:
    user = user if isinstance(user, dict) else {}
    references = {each["type"]: each["id"] for each in tweet.get("referenced_tweets") or ()}
    counts, user_counts = tweet.get("public_metrics") or {}, user.get("public_metrics") or {}
    # Unless references were asked for, the conversation's first tweet is the only parent known.
    conversation = None if references or tweet.get("conversation_id") == tweet["id"] else tweet.get("conversation_id")
    answered = references.get("replied_to") or conversation
    return _row(
        tweet,
        parent_id=references.get("retweeted") or answered,
        kind=REPOST if "retweeted" in references else REPLY if answered else None,
        text=(tweet.get("note_tweet") or tweet)["text"],
        publisher=tweet.get("author_id"),
        followers=user_counts.get("followers_count"),
        following=user_counts.get("following_count"),
        posts=user_counts.get("tweet_count", user_counts.get("post_count")),
        likes=counts.get("like_count"),
        retweets=counts.get("retweet_count", counts.get("repost_count")),
        verified=user.get("verified"),
        has_url=bool(tweet["entities"].get("urls")) if tweet.get("entities") else None,
    )


def _id(value: Object) -> Any:
    """Tools round `id` or `id_str`, so take the one that is still whole."""
    text, number = value.get("id_str"), value.get("id")
    if not (isinstance(text, str) and text.isdecimal()):
        return text if number is None else number
    rounded = text.endswith("00") and isinstance(number, int) and len(text.rstrip("0")) < len(str(number).rstrip("0"))
    return number if rounded else text


def _row(tweet: Object, *, text: str | None, **found: Any) -> Object:
    known = {"time": tweet.get("created_at"), **found}
    return {"text": text and html.unescape(text)} | {name: each for name, each in known.items() if each is not None}
