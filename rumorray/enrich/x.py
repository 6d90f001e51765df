"""Looking up posts through version 2 of the X API."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
import requests
import tweepy

from rumorray.data.cache import Cache
from rumorray.data.importing.x_api import unpack
from rumorray.data.readers.checkthat import COUNTS, FEATURES
from rumorray.data.schema import FEATURE_PREFIX, STRING
from rumorray.enrich.calls import THREADS, CallError
from rumorray.enrich.services import Service
from rumorray.errors import UserError
from rumorray.storage import Location

TOKEN_VARIABLE = "X_BEARER_TOKEN"
BATCH = 100
POST_PRICE, USER_PRICE = 0.005, 0.010  # dollars for each one returned

FOUND = "found"
# By the end of an error's type. X gives the same answer for a protected author and a suspended one.
_ABSENCES = {
    "resource-not-found": "deleted",
    "not-authorized-for-resource": "restricted",
    "resource-unavailable": "unavailable",
}
_REFUSALS = {
    401: f"X does not accept the token in {TOKEN_VARIABLE}. Copy the app's bearer token again",
    402: "The X account has no credit left. Buy more in X's developer console",
    403: "X does not let this app look up posts. Check its access in X's developer console",
}
_CAPPED = "The X account has reached its monthly cap on reads. Wait for the next billing month"
_FIELDS = pa.schema([*((name, STRING) for name in ("status", "text", "verified_type")), *FEATURES])
_TWEEPY_ADDRESS = "https://api.twitter.com"
_WANTED = {
    "expansions": ["author_id"],
    "tweet_fields": ["public_metrics", "entities", "note_tweet"],
    "user_fields": ["public_metrics", "verified", "verified_type"],
}

Object = dict[str, Any]


def x_cache(service: Service, home: Location) -> Cache:
    """By post id. What another host has answered is never taken for X's."""
    return Cache(home / "cache" / "x" / service.host, _FIELDS)


def bearer_token() -> str:
    """Each worker reads it from its own environment, so it is in nothing that Ray stores or sends."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip().removeprefix("Bearer ")
    if not token:
        raise UserError(f"Set {TOKEN_VARIABLE} to your X app's bearer token; on a cluster, on every node.")
    if not re.fullmatch(r"[!-~]+", token):
        raise UserError(f"{TOKEN_VARIABLE} holds blanks or characters that no token has. Copy it again.")
    return token


@dataclass(frozen=True)
class Lookup:
    """The work of fetching batches of ids."""

    service: Service
    cache: Cache

    @contextmanager
    def open(self) -> Iterator[Callable[[Sequence[str]], None]]:
        self.service.check_allowed()
        # tweepy would write its token to the debug log, so only the session knows it.
        client = tweepy.Client(return_type=dict)
        with client.session as session:
            session.auth = partial(_authorised, bearer_token())
            session.trust_env = not self.service.is_loopback
            session.mount(_TWEEPY_ADDRESS, _Adapter(self.service))
            yield partial(self._fetch, client)

    def _fetch(self, client: tweepy.Client, ids: Sequence[str]) -> None:
        try:
            answers = _answers(client.get_tweets(list(ids), **_WANTED))
        except tweepy.HTTPException as error:
            raise _failure(error.response) from None
        except (ValueError, AttributeError, KeyError, TypeError):
            raise CallError("X sent something other than posts") from None
        except requests.RequestException as error:
            raise CallError(f"X did not answer ({type(error).__name__})") from None
        rows = [{"key": post, **answers[post]} for post in ids if post in answers]
        if not rows:
            raise CallError("X said nothing about the posts asked for")
        self.cache.add(rows)


class _Adapter(requests.adapters.HTTPAdapter):
    """Gives tweepy the address and the timeout for which it has no settings."""

    def __init__(self, service: Service) -> None:
        super().__init__(pool_maxsize=THREADS)
        self.service = service

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        request.url = self.service.address + str(request.url).removeprefix(_TWEEPY_ADDRESS)
        options["timeout"] = self.service.timeout
        return super().send(request, *args, **options)


def _authorised(token: str, request: requests.PreparedRequest) -> requests.PreparedRequest:
    request.headers["Authorization"] = f"Bearer {token}"
    return request


def _failure(response: requests.Response) -> Exception:
    """In our own words, since a reply might repeat the token."""
    status = response.status_code
    if refusal := _CAPPED if status == 429 and "usage-capped" in response.text else _REFUSALS.get(status):
        return UserError(f"{refusal} (HTTP {status}). What was fetched is kept, and will not be requested again.")
    retry_after = 0.0
    if status == 429:
        with suppress(KeyError, ValueError):
            retry_after = int(response.headers["x-rate-limit-reset"]) - time.time()
    return CallError(f"X answered HTTP {status}", retry_after)


def _answers(body: Object) -> dict[str, Object]:
    """By id. Posts that cannot be had are among the errors of a 200, and so are authors, whose posts may be there."""
    answers = {}
    for error in body.get("errors") or ():
        status = _ABSENCES.get(error.get("type", "").rpartition("/")[2])
        if status and error.get("resource_type") != "user":
            answers[str(error.get("resource_id") or error.get("value"))] = {"status": status}
    if body.get("data"):
        users = {user["id"]: user for user in body.get("includes", {}).get("users", ())}
        posts = [{"note_tweet": post.get("note_post"), **post} for post in body["data"]]
        for post, row in zip(posts, unpack({**body, "data": posts}), strict=True):
            answers[post["id"]] = _found(post, row, users.get(post.get("author_id"), {}))
    return answers


def _found(post: Object, row: Object, author: Object) -> Object:
    # X leaves `entities` out where there are none.
    has_url = any((part.get("entities") or {}).get("urls") for part in (post, post["note_tweet"] or {}))
    verified = row.get("verified")
    return {
        "status": FOUND,
        "text": row["text"],
        "verified_type": author.get("verified_type"),
        **{FEATURE_PREFIX + name: row.get(name) for name in COUNTS},
        f"{FEATURE_PREFIX}verified": None if verified is None else str(int(verified)),
        f"{FEATURE_PREFIX}has_url": str(int(has_url)),
    }
