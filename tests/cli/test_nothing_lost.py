"""One rule for what commands write, and what they leave when they are stopped or run out of room."""

import gzip
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest

import rumorray
from rumorray import UserError
from rumorray.detector import folder as folders
from rumorray.storage import SCRATCH_PREFIX, scratch_folder
from tests.helpers import command, corpus_of, run_here, store_dataset, write_job

POSTS = pd.DataFrame({"text": ["the moon", "a river"]})
WRITERS = {
    "export": lambda out, **options: rumorray.export_dataset("demo", out, **options),
    "predict": lambda out, **options: rumorray.predict("model", POSTS, out, **options),
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(dataset="demo", out="model", **options):
    rumorray.train(dataset, "majority", out=out, split="mixed", force=True, **options)


def drafts(folder="."):
    return list(Path(folder).rglob(f"{SCRATCH_PREFIX}*"))


@pytest.mark.parametrize("name", WRITERS)
def test_a_command_replaces_only_its_own_unedited_output(name, monkeypatch):
    train()
    write, (other,), out = (
        WRITERS[name],
        (each for each in WRITERS.values() if each is not WRITERS[name]),
        Path("a/out.csv"),
    )
    write(out)
    written = out.read_bytes()
    out.chmod(0o600)
    monkeypatch.setenv("RUMORRAY_HOME", "elsewhere")
    write(out := Path("a").rename("moved") / out.name)
    assert (out.read_bytes(), out.stat().st_mode & 0o777) == (written, 0o600)
    with pytest.raises(UserError, match=r"did not write it.*--overwrite"):
        other(out)
    out.write_bytes(written + b"verdict")
    Path("gold.csv").write_text("id,label\n")
    for file, cause in ((out, "has been edited"), (Path("gold.csv"), "did not write it")):
        before = file.read_bytes()
        with pytest.raises(UserError, match=f"{cause}.*--overwrite"):
            write(file)
        assert file.read_bytes() == before
        write(file, overwrite=True)
        assert file.read_bytes() == written
    assert not drafts()


def test_an_export_spares_the_file_that_was_imported():
    rumorray.export_dataset("demo", "posts.csv")
    rumorray.import_dataset("posts.csv", "mine")
    assert command("data", "export", "mine", "--out", "posts.csv").returncode == 2
    assert command("data", "export", "mine", "--out", "posts.csv", "--overwrite").returncode == 0


def test_the_check_comes_before_the_work_and_no_option_replaces_an_input():
    train()
    Path("taken.csv").write_text("text\nthe moon\n")
    for call in (
        lambda: rumorray.predict("model", "absent.csv", "taken.csv"),
        lambda: rumorray.export_dataset("twitter15", "taken.csv"),
        lambda: rumorray.tune(write_job(Path(), datasets=["twitter15"]), out="taken.csv"),
        lambda: rumorray.translate(POSTS, out="taken.csv", engine="google"),
    ):
        with pytest.raises(UserError, match="--overwrite"):
            call()
    with pytest.raises(UserError, match="is an input"):
        rumorray.predict("model", "taken.csv", "taken.csv", overwrite=True)


def test_a_report_spares_the_users_tables():
    run_here(write_job(Path()))
    Path("paper/tables").mkdir(parents=True)
    for name in ("datasets.tex", "mine.tex"):
        Path("paper/tables", name).write_text("mine")
    with pytest.raises(UserError, match=r"datasets\.tex exists.*--overwrite"):
        rumorray.write_report("paper")
    assert {file.read_text() for file in Path("paper").rglob("*.*")} == {"mine"}
    rumorray.write_report("paper", overwrite=True)
    assert "tabular" in Path("paper/tables/datasets.tex").read_text()
    assert Path("paper/tables/mine.tex").read_text() == "mine"


def test_a_model_spares_folders_and_edits():
    Path("model/2024/march").mkdir(parents=True)
    with pytest.raises(UserError, match=r"not a saved model.*--overwrite"):
        train()
    train(overwrite=True)
    assert Path("model/2024/march").is_dir()
    with pytest.raises(UserError, match="holds 2024"):
        train()
    shutil.rmtree("model/2024")
    train()
    Path("model/model.json").write_text("{}")
    with pytest.raises(UserError, match=r"model\.json has been edited"):
        train()
    train(overwrite=True)
    assert len(rumorray.load("model").predict(POSTS)) == 2


def on_small_disk(size, script):
    """Run shell commands with a file system of that size mounted on `disk`, which only they see."""
    Path("disk").mkdir()
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-ec", f"mount -t tmpfs -o size={size} none disk"]
    if not shutil.which("unshare") or subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("this system lets no user mount a file system")
    mount[-1] += f'; rumorray() {{ "{sys.executable}" -m rumorray "$@"; }}; {script}'
    return subprocess.run(mount, capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_a_model_is_saved_on_a_mount_point():
    run = on_small_disk(
        "10m",
        "mkdir disk/lost+found; "
        + "rumorray train --dataset demo --model majority --out disk --force; " * 2
        + "cp -r disk copy",
    )
    assert run.returncode == 0, run.stderr
    assert len(rumorray.load("copy").predict(POSTS)) == 2
    assert not drafts()


@pytest.mark.slow
def test_a_full_disk_is_named_and_the_earlier_model_stays():
    line = "rumorray train --dataset demo --out disk/model --force --model"
    run = on_small_disk("100k", f"{line} majority; {line} meantext --set epochs=1 || echo status $?; cp -r disk copy")
    assert ("status 2" in run.stdout, "Traceback" in run.stderr) == (True, False), run.stderr
    assert "No space left on device. Make room" in run.stderr
    assert (rumorray.load("copy/model").manifest.model, drafts()) == ("majority", [])


def test_a_reader_gets_one_whole_model(monkeypatch):
    for labels in ("ab", "xyz"):
        store_dataset(
            corpus_of(*({"id": str(n), "text": "t", "label": labels[n % len(labels)]} for n in range(30))), labels
        )
    train("ab")
    check, retraining = folders.check_folder, threading.Thread(target=train, args=["xyz"])

    def check_and_wait(folder):
        check(folder)
        if threading.current_thread() is retraining:
            return
        retraining.start()
        while not list(Path("model").glob(f"{SCRATCH_PREFIX}*/*/{folders.SEAL}")) and retraining.is_alive():
            time.sleep(0.01)
        retraining.join(0.3)

    with monkeypatch.context() as patch:
        patch.setattr("rumorray.detector.saved.check_folder", check_and_wait)
        rumorray.predict("model", POSTS, "out.csv")
    retraining.join()
    assert list(pd.read_csv("out.csv"))[2:] == ["p_a", "p_b"]
    assert rumorray.load("model").manifest.labels == tuple("xyz")


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_for_long(stop):
    train()
    Path("tmp").mkdir()
    pd.concat([POSTS] * 300_000).to_csv("feed.csv", index=False)
    environment = os.environ | {"TMPDIR": str(Path("tmp").resolve())}
    process = subprocess.Popen(
        [sys.executable, "-m", "rumorray", "predict", "model", "feed.csv", "--out", "out.csv"], env=environment
    )
    while not list(Path("tmp").rglob("*.arrow")) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    assert process.wait() == (143 if stop == signal.SIGTERM else -stop)
    assert (Path("out.csv").exists(), len(drafts())) == (False, 0 if stop == signal.SIGTERM else 2)
    POSTS.to_csv("feed.csv")
    assert command("predict", "model", "feed.csv", "--out", "out.csv", env=environment).returncode == 0
    assert not drafts()


def test_a_running_commands_scratch_is_left_alone():
    with scratch_folder(Path()) as first, scratch_folder(Path()) as second:
        assert sorted(drafts()) == sorted([first, second])


def test_predictions_have_a_byte_order_mark_where_excel_needs_one():
    train()
    for text, start in (("café", b'\xef\xbb\xbf"id"'), ("cafe", b'"id"')):
        rumorray.predict("model", pd.DataFrame({"text": ["plain"] * 20_000 + [text]}), "out.csv", keep=["text"])
        assert Path("out.csv").read_bytes().startswith(start)
        assert pd.read_csv("out.csv")["text"].iloc[-1] == text


def capped(*arguments):
    """The exit status, the messages and the peak memory of a command that has 1.5 GB and 120 s of CPU time."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**29,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (120, 120))

    # Its own figure, since the one that a parent is told starts from the parent's.
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    line = [sys.executable, "-c", f"{report}; from rumorray.cli import main; main()", *arguments]
    run = subprocess.run(line, capture_output=True, text=True, check=False, preexec_fn=limit)
    return run.returncode, run.stderr, int(run.stdout.split("VmHWM:")[1].split()[0]) * 1024


def write_packed(line, size):
    with gzip.open("posts.csv.gz", "wb", compresslevel=6) as file:
        file.write(b"id,text,label\n")
        for _ in range(size // 2**20):
            file.write(line * (2**20 // len(line)))


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@linux_only
@pytest.mark.slow
def test_what_is_past_a_limit_is_refused_within_little_memory():
    write_packed(b",the same few words,a\n", 2**28)
    job = write_job(Path(), deadlines=[f"{share}%" for share in range(1, 81)], seeds=100_000)
    for line, cause in (("data import posts.csv.gz --name mine", "lines"), (f"run {job} --dry-run", "500,000 results")):
        status, messages, peak = capped(*line.split())
        assert (status, cause in messages, peak < 2**29) == (2, True, True), messages


@linux_only
@pytest.mark.slow
@pytest.mark.parametrize("start", [b"", b"7"], ids=["distinct", "repeated"])
@pytest.mark.parametrize("words", [100, 20_000])
def test_an_import_takes_under_three_times_its_unpacked_input(start, words):
    POSTS.to_csv("small.csv")
    own = capped("data", "import", "small.csv", "--name", "small")[2]
    write_packed(start + b"," + b"word " * words + b",a\n", 2**28)
    status, messages, peak = capped("data", "import", "posts.csv.gz", "--name", "mine")
    assert (status, messages) == (0, "")
    assert peak - own < 3 * 2**28
