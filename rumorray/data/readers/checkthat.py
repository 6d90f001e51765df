"""Task 1 of the CheckThat! 2022 lab (Nakov et al. 2022): its tab-separated files and its released tweet objects."""

import json
import re
import zipfile
from collections import Counter
from pathlib import Path, PurePath
from typing import Any
from xml.sax.saxutils import unescape

import pyarrow as pa

from rumorray.data.readers.archives import numbered_lines, read_members
from rumorray.data.readers.tweets import has_link, tweet_time
from rumorray.data.schema import FEATURE_PREFIX, SOURCE, STRING, posts_table, with_columns
from rumorray.errors import UserError

LANGUAGES = {"ar": "arabic", "bg": "bulgarian", "en": "english", "es": "spanish", "nl": "dutch", "tr": "turkish"}

# What the paper asks X about each tweet. Flags are "0" or "1".
COUNTS = ("followers", "following", "posts", "likes", "retweets")
FLAGS = ("verified", "has_url")
FEATURES = pa.schema({FEATURE_PREFIX + name: pa.float64() if name in COUNTS else STRING for name in COUNTS + FLAGS})

HEADINGS = {"topic": "collection", "tweet_id": "post_id", "tweet_text": "text", "class_label": "label"}
_HEADER_BYTES = 1_000
_PART = re.compile(r"(?:^|[_-])(train|dev_test|dev|test)(?:_gold)?$")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def is_checkthat(path: Path, encoding: str = "utf-8") -> bool:
    """Whether a file, or the first `.tsv` file in a zip or folder, has the lab's header."""
    if path.is_dir() or zipfile.is_zipfile(path):
        _, content = next(read_members(path, _is_tsv), (None, b""))
    else:
        with path.open("rb") as file:
            content = file.read(_HEADER_BYTES)
    first = content[:_HEADER_BYTES].decode(encoding, errors="replace").lower().strip("\ufeff \t\r\n").splitlines()[:1]
    headings = {cell.strip(' "') for line in first for cell in line.strip().split("\t")}
    return headings - {"tweet_url", "class_label"} == {"topic", "tweet_id", "tweet_text"}


def _is_tsv(name: PurePath) -> bool:
    return name.suffix.lower() == ".tsv"


def read_checkthat(path: Path, encoding: str = "utf-8") -> pa.Table:
    """The tweets of one file, or of each `.tsv` file in a zip or folder, as source posts in input order.

    `post_id` is the tweet id as written and `collection` the topic. `split` and `lang` come from a file's name.
    `id` is the tweet id too, but for its repeats: see `with_unique_ids`.
    """
    if not (path.is_dir() or path.suffix.lower() == ".zip" or zipfile.is_zipfile(path)):
        return with_unique_ids(tweets_of(_columns(path.read_bytes(), str(path), encoding), path))
    files = read_members(path, _is_tsv)
    tables = [tweets_of(_columns(content, f"{name.name} in {path}", encoding), name) for name, content in files]
    if not tables:
        raise UserError(f"{path} holds no .tsv file.")
    part, uses = Counter(table["split"][0].as_py() for table in tables).most_common(1)[0]
    if part and uses > 1:
        raise UserError(f"{path} holds {uses} {part} files. Subtasks share tweets and differ in labels: give just one.")
    return with_unique_ids(pa.concat_tables(tables))


def with_unique_ids(posts: pa.Table) -> pa.Table:
    """Name each post by its tweet id, and repeats `ID#2`, `ID#3`. A test row has the first claim to the plain id."""
    ids, parts = posts["post_id"].to_pylist(), posts["split"].to_pylist()
    uses: Counter[str] = Counter()
    for row in sorted(range(len(ids)), key=lambda row: (parts[row] != "test", parts[row] != "dev_test")):
        uses[ids[row]] += 1
        if uses[ids[row]] > 1 and ids[row]:
            ids[row] = f"{ids[row]}#{uses[ids[row]]}"
    return with_columns(posts, id=ids)


def read_tweet_objects(path: Path) -> pa.Table:
    """The `post_id`, `publisher` and features of each tweet object in an archive of JSON lines."""
    rows = []
    for name, content in read_members(path, lambda name: name.suffix == ".jsonl"):
        for number, line in numbered_lines(content, name):
            try:
                rows.append(_described(json.loads(line)))
            except (ValueError, KeyError, TypeError) as error:
                raise UserError(f"{name.name} in {path}, line {number}: not a tweet object.") from error
    return pa.Table.from_pylist(rows, pa.schema([("post_id", STRING), ("publisher", STRING), *FEATURES]))


def _described(tweet: dict[str, Any]) -> dict[str, Any]:
    if counts := tweet.get("public_metrics"):  # the Spanish release is of API v2, without the accounts
        publisher, values = tweet["author_id"], {"likes": counts["like_count"], "retweets": counts["retweet_count"]}
    else:
        user = tweet["user"]
        counts = user["followers_count"], user["friends_count"], user["statuses_count"]
        values = dict(zip(COUNTS, (*counts, tweet["favorite_count"], tweet["retweet_count"]), strict=True))
        publisher, values["verified"] = user["id"], str(int(bool(user["verified"])))
    values["has_url"] = str(int(has_link(tweet)))
    features = {FEATURE_PREFIX + name: value for name, value in values.items()}
    # Not `id_str`, which the Dutch release has rounded.
    return {"post_id": str(tweet["id"]), "publisher": str(publisher), **features}


def tweets_of(columns: dict[str, list[str]], file: PurePath) -> pa.Table:
    """From the cells under each of the lab's headings."""
    ids, stem = columns["tweet_id"], file.stem.lower()
    part, language = _PART.search(stem), next((code for code, name in LANGUAGES.items() if name in stem), None)
    constants = {"kind": SOURCE, "split": part and part[1], "lang": language}
    posts = {ours: [cell or None for cell in columns[theirs]] for theirs, ours in HEADINGS.items() if theirs in columns}
    posts["text"] = [text and unescape(text) for text in posts["text"]]
    times = [tweet_time(tweet) for tweet in ids]
    return posts_table({**posts, "time": times, **{name: [value] * len(ids) for name, value in constants.items()}})


def _columns(content: bytes, subject: str, encoding: str) -> dict[str, list[str]]:
    """The cells under each heading. The layout has no quoting, so a line is a row."""
    lines = _unquoted({number: line.split("\t") for number, line in numbered_lines(content, subject, encoding)})
    headings = [cell.lower() for cell in lines.pop(min(lines))] if lines else []
    if not {"tweet_id", "tweet_text"} <= set(headings):
        raise UserError(f"{subject} should start with CheckThat!'s header: tweet_id and tweet_text, with tabs between.")
    if not lines:
        raise UserError(f"{subject} holds no tweets.")
    for number, cells in lines.items():
        if len(cells) < len(headings) or any(cells[len(headings) :]):
            raise UserError(
                f"{subject}, line {number}: {len(cells)} values under {len(headings)} headings. "
                "A tweet's text can hold no tab or line break in this layout."
            )
        if not cells[headings.index("tweet_id")]:
            raise UserError(f"{subject}, line {number}: the tweet_id is missing.")
    return {heading: [cells[place] for cells in lines.values()] for place, heading in enumerate(headings)}


def _unquoted(lines: dict[int, list[str]]) -> dict[int, list[str]]:
    """Trim the cells, and undo a spreadsheet's quoting, which shows in that no quotation mark stands outside it."""
    saved_quoted = all(_QUOTED.fullmatch(cell) for cells in lines.values() for cell in cells if '"' in cell)

    def plain(cell: str) -> str:
        return (cell[1:-1].replace('""', '"') if saved_quoted and '"' in cell else cell).strip()

    return {number: [plain(cell) for cell in cells] for number, cells in lines.items()}
