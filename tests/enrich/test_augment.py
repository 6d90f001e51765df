import re
import shlex

import pyarrow as pa
import pytest
from pydantic import ValidationError
from typer.testing import CliRunner

import rumorray
from rumorray.cli import app
from rumorray.data.corpus import Corpus
from rumorray.data.splits import split
from rumorray.enrich.augment import Augment, augmented, prepare
from rumorray.errors import UnavailableError
from rumorray.experiment.job import load_job
from rumorray.models.registry import find_spec
from tests.helpers import corpus_of, ids, run_here, store_dataset, write_job


def post(name, part, **more):
    return {"id": name, "post_id": f"tweet {name}", "text": f"text {name}", "label": "1", "split": part, **more}


def trained_on(name, home, **keys):
    fold = split(rumorray.load_corpus(name), "published", needs_dev=False)[0]
    digest = prepare(Augment(**keys), rumorray.fetch_dataset(name), home)
    return augmented(fold.train, digest, home, [fold.dev, *fold.tests.values()])


@pytest.fixture
def claims():
    english = post("a", "train"), post("b", "dev"), post("c", "test", label="0", event="storm")
    store_dataset(corpus_of(*english), "claims-en")
    dutch = [post("a", "train"), post("d", "dev"), post("e", "test"), post("f", "train", label=None)]
    store_dataset(corpus_of(*(each | {"lang": "nl"} for each in [*dutch, post("g", None, parent_id="a")])), "claims-nl")


def test_only_labelled_training_threads_are_added(claims, home):
    train = trained_on("claims-en", home, languages="nl", engine="none")
    assert train.posts["id"].to_pylist() == ["a", "claims-nl/a", "claims-nl/g"]
    assert train.parents.tolist() == [-1, -1, 1]


@pytest.mark.usefixtures("hurry")
@pytest.mark.parametrize("keys", [{"engine": "google"}, {"engine": "google", "source": "af", "to": "de"}])
def test_the_command_that_is_named_makes_the_rows_available(claims, home, google, keys):
    with pytest.raises(UnavailableError, match="2 posts") as lacking:
        trained_on("claims-en", home, languages=["nl"], **keys)
    assert not google.requests
    (line,) = re.findall("`rumorray (.*?)`", str(lacking.value))
    assert CliRunner().invoke(app, [*shlex.split(line), "--rate", "1000"]).exit_code == 0
    train = trained_on("claims-en", home, languages=["nl"], **keys)
    assert train.posts["text"].to_pylist() == ["text a", "TEXT A", "TEXT G"]


@pytest.mark.usefixtures("hurry")
def test_a_job_that_names_no_engine_keeps_the_rows_that_google_translated(claims, home, google):
    with pytest.raises(UnavailableError, match=r"`rumorray translate claims-nl --to en --split train`"):
        trained_on("claims-en", home, languages="nl")
    rumorray.translate("claims-nl", engine="google")
    assert trained_on("claims-en", home, languages="nl").posts["text"].to_pylist() == ["text a", "TEXT A", "TEXT G"]
    with pytest.raises(UnavailableError, match="2 posts"):
        trained_on("claims-en", home, languages="nl", engine="local")


def test_nothing_that_is_held_out_comes_back_through_another_dataset(claims, home):
    leaks = post("b", None, post_id=None), post("x", None, post_id="tweet c"), post("y", None, event="storm")
    store_dataset(corpus_of(*leaks, post("z", None)), "more")
    assert ids(trained_on("claims-en", home, datasets=["more"], engine="none")) == ["a", "more/z"]


def test_added_rows_bring_no_new_feature(claims, home):
    posts = corpus_of(post("z", "train")).posts.append_column("feature.size", pa.array([1.0]))
    store_dataset(Corpus.from_posts(posts), "more")
    assert trained_on("claims-en", home, datasets=["more"], engine="none").feature_columns == []


def test_the_digest_follows_the_added_rows_alone(claims, home):
    def digest(train, test):
        store_dataset(corpus_of(post("y", "train", text=train), post("z", "test", text=test)), "more")
        return prepare(Augment(datasets="more", engine="none"), rumorray.fetch_dataset("claims-en"), home)

    assert digest("one", "two") == digest("one", "three") != digest("four", "two")


def test_a_result_is_stale_once_the_added_dataset_changes(claims, tmp_path):
    store_dataset(corpus_of(post("y", "train")), "more")
    run_here(write_job(tmp_path, datasets=["claims-en"], augment={"datasets": ["more"], "engine": "none"}))
    assert rumorray.results()["stale"].tolist() == [False]
    store_dataset(corpus_of(post("y", "train", text="other")), "more")
    assert rumorray.results()["stale"].tolist() == [True]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"languages": "bg"}, "Unknown dataset 'claims-bg'"),
        ({"languages": "en"}, "itself"),
        ({"datasets": "demo"}, "different labels"),
        ({"languages": "nl", "to": "English"}, "not a language's code"),
    ],
)
def test_rows_that_cannot_be_had_fail_only_their_cells(claims, home, keys, cause):
    with pytest.raises(UnavailableError, match=cause):
        trained_on("claims-en", home, **keys)


@pytest.mark.parametrize("keys", [{}, {"languages": "nl", "engine": "google", "model": "m"}, {"language": "nl"}])
def test_a_misspelt_augment_is_refused(keys):
    with pytest.raises(ValidationError):
        Augment(**keys)


@pytest.mark.slow
@pytest.mark.parametrize(("subtask", "rows"), [("1a", 4916), ("1b", 7984), ("1c", 7977)])
def test_the_real_training_sets_grow_as_in_the_paper(real_data, subtask, rows):
    train = trained_on(f"ct22-{subtask}-en", real_data, languages=["nl", "bg"], engine="none")
    assert (len(train), train.has("feature.followers").mean() > 0.99) == (rows, True)


def test_the_checkthat_job_has_the_ablations_and_the_leaderboard():
    (grid,) = load_job("checkthat").grids
    tabular = [entry for entry in grid.models if entry.name == "bert-tabular"]
    settings = [find_spec(entry.name).resolve("ct22", entry.settings, entry.label) for entry in tabular]
    assert [each.features for each in settings] == ["none", "all", "all"]
    assert [grid.augment_of(entry) for entry in tabular] == [None, None, Augment(languages=["nl", "bg"])]
    assert grid.reported[0].scores["accuracy"][tabular[-1].label] == {"ct22-1b-en": 74.9}
