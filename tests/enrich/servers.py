"""Stand-ins for X and Google Translate on loopback, which answer as the services are documented to."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "AAAAsecret%2Ftoken0123456789"
_PROBLEMS = "https://api.twitter.com/2/problems/"
_LONGEST_URL = 8192


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: object = ""  # a string is sent as HTML, and anything else as JSON
    headers: dict = field(default_factory=dict)


HANG = Reply(0)
HTML = Reply(200, "<html><body>Our systems have detected unusual traffic</body></html>")
OVERLOADED = Reply(503, "<html>Over capacity</html>")
NO_CREDIT = Reply(402, {"title": "CreditsDepleted", "type": _PROBLEMS + "credits"})
CAPPED = Reply(429, {"title": "UsageCapExceeded", "period": "Monthly", "type": _PROBLEMS + "usage-capped"})


def throttled(reset=None):
    headers = {} if reset is None else {"x-rate-limit-reset": str(reset)}
    return Reply(429, {"title": "Too Many Requests", "type": "about:blank", "status": 429}, headers)


def tweet_id(number):
    return str(1_300_000_000_000_000_001 + number)


class Server:
    """Requests get the replies in `script` first (None for a normal one), and then `always` if that is set."""

    def __init__(self, latency=0.0, rate=None):
        self.latency, self.rate = latency, rate
        self.script, self.always = deque(), None
        self.requests = []  # each one's time of arrival and query
        self.over_the_rate = 0
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.address = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def times(self):
        return [arrival for arrival, _ in self.requests]

    @property
    def asked(self):
        return [item for _, query in self.requests for item in self.items_in(query)]

    def reply_to(self, target, headers):
        url = urlsplit(target)
        query = {name: values[-1] for name, values in parse_qs(url.query).items()}
        with self._lock:
            now = time.time()
            reply = self.script.popleft() if self.script else self.always
            if self.rate and len(self.requests) >= self.rate and now - self.requests[-self.rate][0] < 1:
                self.over_the_rate += 1
                reply = throttled(int(now) + 1)
            self.requests.append((now, query))
        if len(target) > _LONGEST_URL:
            return Reply(413, "<html>Too large</html>")
        self._closed.wait(None if reply is HANG else self.latency)
        return reply or self.answer(url.path, query, headers)


class X(Server):
    """Every id is a post, unless `fates` says deleted, protected, suspended_author, long or ignored."""

    def __init__(self, **options):
        super().__init__(**options)
        self.fates, self.new_spelling = {}, False

    def items_in(self, query):
        return query["ids"].split(",")

    def answer(self, path, query, headers):
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return Reply(401, {"title": "Unauthorized", "detail": f"Invalid: {headers.get('Authorization')}"})
        ids = self.items_in(query)
        if path != "/2/tweets" or len(ids) > 100 or not all(post.isdecimal() and len(post) < 20 for post in ids):
            return Reply(400, {"title": "Invalid Request", "errors": [{"message": "The ids are not valid"}]})
        posts, users, errors = [], {}, []
        for post in ids:
            fate, author = self.fates.get(post), str(int(post) % 1000)
            if fate == "deleted":
                errors.append({"value": post, "resource_type": "tweet", "type": _PROBLEMS + "resource-not-found"})
            elif fate == "protected":
                kind = "https://api.x.com/2/problems/not-authorized-for-resource"
                errors.append({"resource_id": post, "resource_type": "tweet", "section": "data", "type": kind})
            elif fate != "ignored":
                posts.append(_asked_for(self._post(post, author, fate), query.get("tweet.fields", "")))
                if fate == "suspended_author":
                    errors.append({"value": post, "resource_type": "user", "type": _PROBLEMS + "resource-not-found"})
                elif query.get("expansions") == "author_id":
                    users[author] = _asked_for(self._user(author), query.get("user.fields", ""))
        body = {"data": posts, "includes": users and {"users": [*reversed(users.values())]}, "errors": errors}
        return Reply(200, {name: value for name, value in body.items() if value})

    def _post(self, post, author, fate):
        number = int(post) % 1000
        counts = {"like_count": number + 1, "repost_count" if self.new_spelling else "retweet_count": number + 2}
        links = {"entities": {"urls": [{"url": "https://t.co/a", "expanded_url": "https://example.org"}]}}
        found = {"id": post, "text": f"post {number} &amp; more", "author_id": author, "public_metrics": counts}
        if fate == "long":
            found["note_post" if self.new_spelling else "note_tweet"] = {"text": "the whole text", **links}
        return found | (links if number % 2 else {})

    def _user(self, author):
        number = int(author)
        counts = {"followers_count": number * 10, "following_count": number * 20}
        counts["post_count" if self.new_spelling else "tweet_count"] = number * 30
        badge = {"verified": number % 3 == 0, "verified_type": "none" if number % 3 else "blue"}
        return {"id": author, "name": "User", "username": f"user{author}", "public_metrics": counts, **badge}


class Google(Server):
    """Translates into capitals, in two segments."""

    def items_in(self, query):
        return [query["q"]]

    def answer(self, path, query, headers):
        if path != "/translate_a/single" or query["client"] != "gtx":
            return Reply(404, "<html>Not found</html>")
        text, middle = query["q"], len(query["q"]) // 2
        segments = [[part.upper(), part, None, None, 3] for part in (text[:middle], text[middle:])]
        return Reply(200, [segments, None, "nl" if query["sl"] == "auto" else query["sl"]])


def _asked_for(value, fields):
    given = {"id", "text", "author_id", "name", "username", *fields.split(",")}
    return {name: each for name, each in value.items() if name.replace("note_post", "note_tweet") in given}


class _Http(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """A client that was killed, or has given up, leaves a broken connection."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        reply = self.server.owner.reply_to(self.path, self.headers)
        if reply is HANG:
            self.close_connection = True
            return
        is_html = isinstance(reply.body, str)
        content = (reply.body if is_html else json.dumps(reply.body)).encode()
        headers = {"Content-Type": "text/html" if is_html else "application/json", "Content-Length": len(content)}
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass
