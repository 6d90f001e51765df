"""Small corpora, jobs and commands for tests."""

import subprocess
import sys

import pyarrow as pa
import yaml
from hypothesis import strategies as st

from rumorray.append_only import stamp
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import describe, save_dataset
from rumorray.data.schema import POSTS
from rumorray.experiment.grid import requests_of
from rumorray.experiment.job import load_job
from rumorray.experiment.packs import Shape, pack
from rumorray.experiment.plan import plan, share
from rumorray.storage import home
from rumorray.store.results import Store

MINUTE = 60_000


def corpus_of(*posts, labels=None):
    """From dictionaries of columns. A post with a `parent_id` is a reply unless it says otherwise."""
    rows = [{"kind": "reply" if post.get("parent_id") else "source", **post} for post in posts]
    return Corpus.from_posts(pa.Table.from_pylist(rows, schema=POSTS), labels)


def ids(corpus):
    return corpus.source_column("id").to_pylist()


def store_dataset(corpus, name, **details):
    save_dataset(home(), corpus, describe(corpus, name, **details))


@st.composite
def corpora(draw, least_events=1, most_reactions=6):
    """Threads with missing times, children earlier than their parents, and events of any size."""
    posts = []
    time = st.none() | st.integers(0, 200).map(lambda minutes: minutes * MINUTE)
    for event in range(draw(st.integers(least_events, least_events + 6))):
        for _ in range(draw(st.integers(1, 4))):
            thread = [f"p{len(posts)}"]
            label, publisher = draw(st.sampled_from("abc")), draw(st.sampled_from(["u", "v", None]))
            posts.append(
                {"id": thread[0], "label": label, "event": f"e{event}", "publisher": publisher, "time": draw(time)}
            )
            for _ in range(draw(st.integers(0, most_reactions))):
                parent, kind = draw(st.sampled_from(thread)), draw(st.sampled_from(["reply", "repost"]))
                thread.append(f"p{len(posts)}")
                posts.append({"id": thread[-1], "parent_id": parent, "kind": kind, "time": draw(time)})
    return corpus_of(*posts, labels="abc")


def write_job(folder, name="job", **keys):
    file = folder / f"{name}.yaml"
    file.write_text(yaml.safe_dump({"datasets": ["demo"], "models": ["majority"], **keys}))
    return file


def run_here(job_file):
    """Fill the store as `run` does, but in this process: quicker than Ray, for tests that are not about it."""
    from rumorray.experiment.worker import run_pack

    job, store = load_job(job_file), Store(home())
    left = plan(requests_of(job, home()), store)
    share(left.shared, store, job.name)
    for each in pack(left.fits, Shape(1)):
        run_pack(each, store, job.name, stamp())
    return left


def command(*arguments, **options):
    """Run the program as a user would."""
    line = [sys.executable, "-m", "rumorray", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)
