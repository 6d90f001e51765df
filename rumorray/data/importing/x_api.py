"""Tweets as versions 1.1 and 2 of the X API give them, as rows with our column names."""

import html
from collections.abc import Container, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.importing.cells import Cells, strings_of
from rumorray.data.importing.layout import EMBEDDED, name_key
from rumorray.data.importing.values import present
from rumorray.data.readers.tweets import has_link
from rumorray.data.schema import REPLY, REPOST, SOURCE, STRING

Object = dict[str, Any]

_REPLIED, _RETWEETED = "referenced_tweets.replied_to.id", "referenced_tweets.retweeted.id"
_FIELDS = {"author_id": "publisher", "created_at": "time"}
_ONLY_IN_V2 = frozenset({"edit_history_tweet_ids", "edit_history_post_ids", "referenced_tweets", "public_metrics"})


def unpack(value: Object, opened: Container[str] = ()) -> list[Object]:
    """A row for each tweet of a response, and for the original of each retweet. Any other object stays as it is.

    A tweet keeps keys that a user added. Its nested objects are most of its size, so only the `opened` stay.
    """

    def flat(tweet: Object) -> Object:
        return {key: each for key, each in tweet.items() if type(each) not in (dict, list) or name_key(key) in opened}

    try:
        return [flat(tweet) | row if row else tweet for tweet, row in _tweets(value)]
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError("a tweet has a field of the wrong shape") from error


def from_twarc_csv(cells: Cells) -> Cells:
    """With our names for the fields of v2 that twarc-csv makes columns of. Any other table stays as it is."""
    if not {"text", _REPLIED, _RETWEETED} <= (found := cells.named([*_FIELDS, "text", _REPLIED, _RETWEETED])).keys():
        return cells
    retweeted, texts = present(found[_RETWEETED]), pc.replace_substring(found["text"], "\\n", "\n").to_pylist()
    columns = {ours: found[theirs] for theirs, ours in _FIELDS.items() if theirs in found}
    columns["text"] = strings_of([text and html.unescape(text) for text in texts])
    columns["parent_id"] = pc.coalesce(retweeted, found[_REPLIED])
    columns["kind"] = pc.if_else(retweeted.is_valid(), pa.scalar(REPOST, STRING), None)
    return cells.completed(columns, ["text", _REPLIED, _RETWEETED])


def _tweets(value: Object) -> Iterator[tuple[Object, Object | None]]:
    data = value.get("data")
    page = [data] if isinstance(data, dict) else data
    if "text" in value or "full_text" in value:
        is_v1 = "id_str" in value or "in_reply_to_status_id" in value or _is_object(value.get("user"), "screen_name")
        is_v2 = "id" in value and (not _ONLY_IN_V2.isdisjoint(value) or _is_object(value, "author_id", "created_at"))
        yield from _from_v1(value) if is_v1 else _from_v2(value, {}, {}) if is_v2 else [(value, None)]
    elif _is_object(value.get("tweet"), "id_str"):  # in X's own archive
        yield from _from_v1(value | value["tweet"])
    elif isinstance(page, list) and page and all(_is_object(tweet, "id", "text") for tweet in page):
        included = value.get("includes", {})
        users, others = ({each["id"]: each for each in included.get(key, ())} for key in ("users", "tweets"))
        for tweet in page:
            yield from _from_v2(tweet, users, others)
    elif not _is_object(value.get("meta"), "result_count"):  # which is a page with no results
        yield value, None


def _is_object(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def _from_v1(tweet: Object) -> Iterator[tuple[Object, Object]]:
    user, whole = tweet.get("user") or {}, tweet.get("extended_tweet") or tweet
    reposted = tweet.get("retweeted_status") or {}
    answered = tweet.get("in_reply_to_status_id_str") or tweet.get("in_reply_to_status_id")
    if "text" in reposted or "full_text" in reposted:
        yield from _from_v1(reposted | {EMBEDDED: True})
    yield _row(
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


def _from_v2(tweet: Object, users: Object, others: Object) -> Iterator[tuple[Object, Object]]:
    user = tweet["author"] if _is_object(tweet.get("author")) else users.get(tweet.get("author_id", ""), {})
    references = {each["type"]: each for each in tweet.get("referenced_tweets") or ()}
    counts, user_counts = tweet.get("public_metrics") or {}, user.get("public_metrics") or {}
    # Unless references were asked for, the conversation's first tweet is the only parent known.
    conversation = None if references or tweet.get("conversation_id") == tweet["id"] else tweet.get("conversation_id")
    answered = references.get("replied_to", {}).get("id") or conversation
    if (reposted := references.get("retweeted")) and "text" in (original := others.get(reposted["id"], reposted)):
        yield from _from_v2(original | {EMBEDDED: True}, users, {})
    yield _row(
        tweet,
        parent_id=reposted["id"] if reposted else answered,
        kind=REPOST if reposted else REPLY if answered else None,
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


def _row(tweet: Object, *, text: str | None, **found: Any) -> tuple[Object, Object]:
    known = {name: each for name, each in {"time": tweet.get("created_at"), **found}.items() if each is not None}
    return tweet, {"text": text and html.unescape(text)} | known
