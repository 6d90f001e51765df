"""What a careless user does: each gets the cause in words, and nothing is stored or left half written."""

import gzip
import io
import shlex
import tarfile
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rumorray
from rumorray import UserError
from rumorray.cli import main
from rumorray.data.dataset import stored_names
from rumorray.data.importing import threads
from rumorray.data.importing.layout import Layout
from rumorray.data.importing.rows import Rows
from rumorray.data.readers import archives
from tests.helpers import corpus_of, store_dataset

TABLE = "id,text,label\n" + "".join(f'{number},"post, {number}",{"ab"[number % 2]}\n' for number in range(12))
JOB = "datasets: [demo]\nmodels: [majority]\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 25))


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        before = set(tmp_path.rglob("*"))
        monkeypatch.setattr("sys.argv", ["rumorray", *shlex.split(line)])
        monkeypatch.setattr("rumorray.cli._log_to_stderr", lambda: None)
        with pytest.raises(SystemExit) as end:
            main()
        assert (end.value.code, set(tmp_path.rglob("*"))) == (2, before)
        return capsys.readouterr().err

    return run


def saved_as(suffix):
    frame, content = pd.read_csv(io.StringIO(TABLE)), io.BytesIO()
    if suffix == "csv.gz":
        return gzip.compress(TABLE.encode())
    if suffix in ("json", "jsonl"):
        return frame.to_json(orient="records", lines=suffix == "jsonl").encode()
    if suffix == "csv":
        return TABLE.encode()
    (frame.to_excel if suffix == "xlsx" else frame.to_parquet)(content, index=False)
    return content.getvalue()


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "json", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("fault", ["empty", "cut", "another format"])
def test_a_broken_table(refusal, home, suffix, fault):
    other = saved_as("jsonl" if suffix == "parquet" else "parquet")
    Path(f"posts.{suffix}").write_bytes({"empty": b"", "cut": saved_as(suffix)[:-6], "another format": other}[fault])
    assert f"posts.{suffix}" in refusal(f"data import posts.{suffix} --name mine")
    assert not stored_names(home)


@given(st.integers(TABLE.index("\n2,") + 2, len(TABLE)))
def test_no_cut_in_a_table_gives_a_post_that_it_did_not_have(tmp_path_factory, end):
    file = tmp_path_factory.mktemp("cut") / "posts.csv"
    file.write_text(TABLE[:end])
    texts = [text for posts in Rows(file, Layout(), list) for text in posts["text"].to_pylist()]
    assert texts == [f"post, {number}" for number in range(len(texts))]


def test_a_stray_cell_far_away_in_a_workbook(refusal):
    book = openpyxl.load_workbook(io.BytesIO(saved_as("xlsx")))
    book.active["XFD1048576"].number_format = "0.0"  # which is not yet a value
    book.save("posts.xlsx")
    assert rumorray.import_dataset("posts.xlsx", "mine").info.threads == 12
    book.active["XFD1048576"] = 1
    book.save("posts.xlsx")
    assert "row 1,048,576 and column XFD" in refusal("data import posts.xlsx --name other")


@pytest.mark.parametrize("suffix", ["zip", "tar.gz", "csv.gz", "xlsx"])
def test_what_unpacks_past_the_limit(refusal, monkeypatch, suffix):
    monkeypatch.setattr(archives, "MOST_UNPACKED_BYTES", 100)
    Path("posts.csv").write_text(TABLE)
    if suffix in ("csv.gz", "xlsx"):
        Path(f"posts.{suffix}").write_bytes(saved_as(suffix))
    else:
        with zipfile.ZipFile("posts.zip", "w") as zipped, tarfile.open("posts.tar.gz", "w:gz") as tarred:
            zipped.write("posts.csv")
            tarred.add("posts.csv")
    assert "unpacks to more than the limit" in refusal(f"data import posts.{suffix} --name mine")


def test_a_folder_past_the_limit(refusal, monkeypatch):
    monkeypatch.setattr(archives, "MOST_UNPACKED_BYTES", 100)
    Path("release").mkdir()
    Path("release", "label.txt").write_text("true:1\n" * 20)
    assert "more than the limit" in refusal("data import release --name mine")


def test_an_archive_writes_nothing_whatever_its_names(tmp_path):
    files = {"label.txt": "true:1\n", "source_tweets.txt": "1\ttext\n"}
    files["tree/1.txt"] = "['ROOT', 'ROOT', '0.0']->['u', '1', '0.0']\n"
    (tmp_path / "in").mkdir()
    with zipfile.ZipFile(tmp_path / "in" / "trees.zip", "w") as zipped:
        for name, text in files.items():
            zipped.writestr(f"../escaped/{name}", text)
    assert rumorray.import_dataset(tmp_path / "in" / "trees.zip", "mine").info.threads == 1
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "trees.zip"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"label.txt": "", "pulled_tweets.json": '{"1": "cu'}, "pulled_tweets.json in"),
        ({"storm/rumours/1/annotation.json": "[1]"}, "not a whole PHEME tweet"),
        ({"storm/rumours/1/source-tweets/1.json": "[]"}, "not a whole PHEME tweet"),
        ({"data.TD_RvNN.txt": "1\tNone\t1\t1\t1\t" + "1:9999 " * 20_000, "label.txt": ""}, "over the limit of"),
    ],
)
def test_a_broken_release(refusal, files, cause):
    for name, text in files.items():
        Path("release", name).parent.mkdir(parents=True, exist_ok=True)
        Path("release", name).write_text(text)
    assert cause in refusal("data import release --name mine")


def test_a_thread_past_the_limit_in_a_feed(refusal, monkeypatch):
    rumorray.train("demo", "majority", out="model")
    rumorray.export_dataset("demo", "posts.csv")
    monkeypatch.setattr(threads, "MOST_POSTS_IN_THREAD", 10)
    assert "over the limit of 10" in refusal("predict model posts.csv --out out.csv")


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("datasets: [demo]\nmodel: [majority]", "Did you mean 'models'"),
        (JOB + "split_seed: 99999999999999999999", "split_seed"),
        (JOB + "day: 2020-13-45", "not valid YAML"),
        (JOB + "deadlines: &self [*self]", "nested deeper"),
        ("[" * 2000, "nested deeper"),
        (ALIASES, "100,000 values"),
    ],
    ids=["key", "seed", "date", "loop", "depth", "aliases"],
)
def test_a_bad_job(refusal, job, cause):
    Path("job.yaml").write_text(job)
    assert cause in refusal("run job.yaml --dry-run")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("data export demo --out posts.csv/out.csv", "Cannot write posts.csv/out.csv. A folder on the way is a file"),
        ("data export demo --out folder.csv", "Cannot write folder.csv. It is a folder"),
        ("train --dataset demo --model majority --out posts.csv/model", "posts.csv/model. A folder on the"),
        ("train --dataset posts.csv --out model", "rumorray data import posts.csv"),
        ("train --dataset demo --out model --seed -1", "The seed is -1"),
        ("tune demo --out posts.csv/tuned.yaml", "Cannot write posts.csv/tuned.yaml"),
        ("data import posts.csv --name ../../mine", "cannot name a dataset"),
    ],
)
def test_a_bad_option(refusal, line, cause):
    Path("posts.csv").write_text(TABLE)
    Path("folder.csv").mkdir()
    assert cause in refusal(line)


@pytest.mark.parametrize("size", [10**12, 10**18])
def test_a_model_too_large_for_memory(refusal, size):
    line = f"train --dataset demo --model meantext --out model --set hidden_size={size}"
    assert "Out of memory for the model" in refusal(line)


def labelled(*parts_and_labels):
    posts = ({"id": str(n), "split": part, "label": label} for n, (part, label) in enumerate(parts_and_labels))
    store_dataset(corpus_of(*posts), "mine")


def test_one_label_in_the_training_part(refusal):
    labelled(("train", "a"), ("train", "a"), ("test", "b"))
    assert "Every training thread is labelled 'a'" in refusal("train --dataset mine --model majority --out model")


def test_a_label_that_only_the_test_part_has(tmp_path, caplog):
    labelled(("train", "a"), ("train", "b"), ("test", "c"))
    assert rumorray.train("mine", "majority", out=tmp_path / "model")["score"].tolist()[:2] == [0, 0]
    assert "No thread of the training part is labelled 'c'" in caplog.text


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rumorray.run("demo", models="majority"), r"as lists, such as \['majority'\]"),
        (lambda: rumorray.train("demo", out="model", split="evnt"), "Did you mean 'event'"),
        (lambda: rumorray.predict("model", "in.csv", "out.csv", format="xls"), "Unknown format"),
        (lambda: rumorray.import_dataset("in.csv", "mine", metric="auc"), "Unknown metric"),
        (lambda: rumorray.import_dataset("in.csv", "mine", date_order="ymd"), "Unknown date order"),
        (lambda: rumorray.import_dataset({"text": "a post"}, "mine"), "a pandas frame, not a dict"),
    ],
)
def test_a_bad_argument_in_python(call, cause):
    with pytest.raises(UserError, match=cause):
        call()
