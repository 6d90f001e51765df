"""Twitter15, Twitter16, PHEME and Weibo: their source files, and how each dataset is put together."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.readers import pheme, psa, rvnn, twitter, weibo
from rumorray.data.schema import with_columns
from rumorray.data.similar import story_groups
from rumorray.data.sources import SourceFile
from rumorray.storage import Location

LABELS = ("non-rumor", "false", "true", "unverified")
_RUMOR_LABELS = ("non-rumor", "rumor")

_PSA_URL = "https://raw.githubusercontent.com/jiayingwu19/PSA/b1c8be2c0d6278d66ed973a6cc804a0c7ea5bf76/data"
_TREES = "data.TD_RvNN.vol_5000.txt"
_TWITTER_TREES = "git:63bc63e97520b6da865db335e6c12085336d7b9e"

_TWITTER = SourceFile("rumdetect2017.zip", "https://www.dropbox.com/s/7ewzdrbelpmrnxu/rumdetect2017.zip?dl=1")
_REPLY_TEXTS = SourceFile(
    "pulled_tweets.zip",
    "https://raw.githubusercontent.com/Shaun2h/Rumor_RvNN/3f0905e114e34a95bece5610c351195cf4016b84"
    "/Resource%20Fabrication/pulled_tweets.zip",
    "sha256:5bee5766ba2c1a5d346aa81c236fc14bf18699fa459109b3536bbc0acdd8dd9f",
)
_PHEME = SourceFile(
    "PHEME_veracity.tar.bz2",
    "https://ndownloader.figshare.com/files/11767817",
    "md5:11530d4c0c7127fc78bbc1e46f2498f8",
)
_WEIBO = SourceFile(
    "Chinese_Rumor_Dataset.zip",
    "https://github.com/thunlp/Chinese_Rumor_Dataset/archive/c1178d8cfd4c245c296889a51fc252b17c9037c5.zip",
)


@dataclass(frozen=True)
class PsaRelease:
    """One dataset's folder in the PSA release."""

    folder: str
    checksums: dict[str, str]  # by file name, less the folder's name where it starts with that

    def locate(self, name: str, home: Location) -> Path:
        path = f"{self.folder}/{self.folder if name.startswith('_') else ''}{name}"
        return SourceFile(f"psa/{path}", f"{_PSA_URL}/{path}", self.checksums[name]).locate(home)

    def threads(self, home: Location) -> pa.Table:
        """The publisher, text, label, part, event and collection of each thread."""
        splits = psa.read_splits({part: self.locate(f"_eventsep.{part}", home) for part in ("train", "dev", "test")})
        events = rvnn.read_labels(self.locate("_label_All.txt", home)).drop_columns("label")
        return splits.join(events, "id")


PSA_RELEASES = {
    "twitter15": PsaRelease(
        "Twitter15",
        {
            "_eventsep.train": "sha256:af95194239c6b4d911ebe7d8c1dc1e4694fbb558ef55f5af0fec32ddf3031776",
            "_eventsep.dev": "sha256:2f0639aed452f9f41048d9a1153fa415fd7a0a4a48ad2595cb731fcccd528398",
            "_eventsep.test": "sha256:b081678ab6624bfb148ac5dc241694a2bfe00857aba1a94a48eceadcff752f1b",
            "_label_All.txt": "sha256:df9a941df2260225017a58d089a783e64cf8384ef5747f242b9de3471c1d918f",
            "vocab.pkl": "sha256:1740a330121d1df8a4362d8b024b8890f2bb07914548f54d2be7981a333e5ec3",
            "word_embeddings.pkl": "sha256:e114b77f596d41244f9c46399e01257f50107623c66a94a1bd58ccefe3c847b4",
            _TREES: _TWITTER_TREES,
        },
    ),
    "twitter16": PsaRelease(
        "Twitter16",
        {
            "_eventsep.train": "sha256:5b92fefea911a4d25aef0ce7c9e3c2ebc667716fed54301117305e68928daf0b",
            "_eventsep.dev": "sha256:328fa458c84f800e3033f6bf623eb52b055197a4ee093fc85598bcb17ef1c58a",
            "_eventsep.test": "sha256:7e2afe7be3cfa8fd6dbd3de94511e0a2a2c372109141db7e215f64a5434d96af",
            "_label_All.txt": "sha256:808849df5f482592b773ca63a0780e3fc9a1f954cd017b776016556d6d299257",
            "vocab.pkl": "sha256:ec7a997664721be810a3f6da7f6bfc8f105c7a60c5e4738662a731f889629916",
            "word_embeddings.pkl": "sha256:cc5a631c1887c3734acc20cc3d291a9e4f02f3a8e222df7a8914d6a4371c867d",
            _TREES: _TWITTER_TREES,
        },
    ),
    "pheme": PsaRelease(
        "pheme_veracity_t10",
        {
            "_eventsep.train": "sha256:d68395aad01a16c2e119957f46a2569d546ec40a17efa9082b19ca218c1cf960",
            "_eventsep.dev": "sha256:1b4d9332b10a9051188ca096e52137a0723bb434dec426167acbca9d837dfb16",
            "_eventsep.test": "sha256:c083c23da70d10ad452134f77ac8a2f30f04386bf73ef2a1d4c4017a3ffadfed",
            "_label_All.txt": "sha256:35409b7b8d6b273f9ba5ea6538cd916784795ab02cf26d170a267300be7e5cb1",
            "vocab.pkl": "sha256:daea5e8cb91a7093ee245509aa9afcd190bcb22b35297cdd19f599a94ea1f8c5",
            "word_embeddings.pkl": "sha256:dc2b5cee7901e2458f45688c091e9ea6b15fc2e16b7d7565f445ca00acec84e8",
            _TREES: "sha256:f641ca6d77a83330418c5a2822b6d03d4eb61e6a44f7d27da3c1892fe0eaf0f8",
        },
    ),
}


def build_twitter(name: str, home: Location) -> Corpus:
    threads = PSA_RELEASES[name].threads(home).select(["id", "split", "event", "collection"])
    reply_texts = twitter.read_reply_texts(_REPLY_TEXTS.locate(home))
    return described_threads(twitter.read_twitter(_TWITTER.locate(home), reply_texts, name), threads, LABELS)


def build_pheme(home: Location) -> Corpus:
    threads = PSA_RELEASES["pheme"].threads(home).select(["id", "split"])
    return described_threads(pheme.read_pheme(_PHEME.locate(home)), threads, LABELS)


def build_pheme_full(home: Location) -> Corpus:
    return Corpus.from_posts(pheme.read_pheme(_PHEME.locate(home)), LABELS)


def build_pheme_rumor(home: Location) -> Corpus:
    posts = pheme.read_pheme(_PHEME.locate(home))
    labels = pc.if_else(pc.equal(posts["label"], "non-rumor"), "non-rumor", "rumor")
    return Corpus.from_posts(with_columns(posts, label=labels), _RUMOR_LABELS)


def build_pheme_veracity(home: Location) -> Corpus:
    corpus = Corpus.from_posts(pheme.read_pheme(_PHEME.locate(home)), LABELS[1:])
    return corpus.where(corpus.targets >= 0)


def build_weibo(home: Location) -> Corpus:
    """The release names no events, so posts on one story are grouped by their text, as an import's are."""
    posts = weibo.read_weibo(_WEIBO.locate(home))
    sources = posts.filter(posts["parent_id"].is_null())
    events = [f"story-{story}" for story in story_groups(sources["text"])]
    return described_threads(posts, pa.table({"id": sources["id"], "event": events}), _RUMOR_LABELS)


def build_bags(name: str, home: Location) -> Corpus:
    release = PSA_RELEASES[name]
    return described_threads(rvnn.read_trees(release.locate(_TREES, home)), release.threads(home), LABELS)


def described_threads(posts: pa.Table, threads: pa.Table, labels: tuple[str, ...] | None = None) -> Corpus:
    """The threads that `threads` lists by id, with its other columns set on their sources."""
    rows = positions_in(posts["id"], threads["id"])
    matched = threads.drop_columns("id").take(pa.array(rows, mask=rows < 0))
    corpus = Corpus.from_posts(with_columns(posts, **{name: matched[name] for name in matched.column_names}), labels)
    return corpus.where(positions_in(corpus.source_column("id"), threads["id"]) >= 0)
