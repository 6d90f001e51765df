"""`tune`, on real Ray."""

import json
from itertools import islice
from pathlib import Path

import pytest

import rumorray
from rumorray.cluster.runtime import connected
from rumorray.data.splits import split
from tests.helpers import command, ids, run_here, store_dataset, write_job

pytestmark = pytest.mark.slow

# It gets a `skill` share of any threads right, by the labels that it was shown, and notes all that it sees.
MODEL = """
import os
from pathlib import Path
import numpy as np
from rumorray import Model, ModelSpec, Range, Settings

class Skill(Settings):
    skill: float = 0.6
    trouble: str = "none"

class Cheat(Model):
    spec = ModelSpec(Skill(), search={"skill": Range(0, 1)})
    save = load = None

    def fit(self, train, dev, context):
        if self.settings.trouble == "crash":
            os._exit(1)
        if self.settings.trouble == "error":
            raise ValueError("no luck")
        self.known = dict(zip(dev.source_column("id").to_pylist(), dev.targets))
        self.folder = Path(context.home.path)
        self.note("fits", [context.seed])
        self.note("seen", train.source_column("id").to_pylist() + list(self.known))

    def predict_proba(self, unlabelled):
        names = unlabelled.source_column("id").to_pylist()
        self.note("seen", names)
        wrong = np.arange(len(names)) >= self.settings.skill * len(names)
        return np.eye(4)[([self.known.get(name, 0) for name in names] + wrong) % 4]

    def note(self, name, values):
        with (self.folder / name).open("a") as notes:
            notes.write("".join(f"{value}\\n" for value in values))
"""


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        with connected():
            yield


@pytest.fixture(autouse=True)
def model_file(tmp_path, monkeypatch):
    (tmp_path / "cheat.py").write_text(MODEL)
    monkeypatch.chdir(tmp_path)


def noted(home, name):
    return Path(home.path, name).read_text().split()


def test_a_search_stops_poor_trials_sees_no_test_thread_resumes_and_writes_its_winner(tmp_path, home, demo):
    job = write_job(tmp_path, models=["cheat.py:Cheat"])
    first = rumorray.tune(job, trials=6)
    trials = rumorray.tune(job, trials=16)
    assert trials["settings"][:6].tolist() == first["settings"].tolist()
    assert trials["settings"].nunique() == 16
    assert '{"skill": 0.6}' in set(first["settings"])
    assert set(trials["status"]) == {"complete", "stopped"}
    assert trials["seeds"].sum() == len(noted(home, "fits")) < 3 * 16

    [fold] = split(demo, "event")
    assert set(noted(home, "seen")) == {*ids(fold.train), *ids(fold.dev)}

    [best] = trials[trials["best"]].to_dict("records")
    assert (best["dev_score"], best["seeds"]) == (pytest.approx(trials["dev_score"].max()), 3)
    assert best["dev_score"] > 0.8
    run_here("job-tuned.yaml")
    assert rumorray.results("job-tuned.yaml")["overrides"].item() == best["settings"]

    done = command("tune", job, "--trials", 16, "--format", "json")
    assert [row["trial"] for row in json.loads(done.stdout)] == [best["trial"]], done.stderr


def test_failed_trials_are_rows_and_cannot_win(tmp_path):
    job = write_job(tmp_path, models=["cheat.py:Cheat"], search={"trouble": ["crash", "error", "none"]}, seeds=1)
    trials = rumorray.tune(job)
    outcomes = trials.set_index(trials["settings"].map(lambda text: json.loads(text)["trouble"]))
    assert outcomes["best"].to_dict() == {"none": True, "crash": False, "error": False}
    assert outcomes["error"]["error"] == "ValueError: no luck"
    assert "crashed" in outcomes["error"]["crash"]


def test_each_folds_search_sees_none_of_its_test_threads(tmp_path, home, demo):
    store_dataset(corpus := demo.where(demo.events < 3), "three")
    keys = {"datasets": ["three"], "splits": ["event-loo"], "search": {"skill": [0.2, 0.9]}, "seeds": 1}
    trials = rumorray.tune(write_job(tmp_path, models=["cheat.py:Cheat"], **keys))
    assert trials[trials["best"]][["fold", "settings"]].to_numpy().tolist() == [
        [n, '{"skill": 0.9}'] for n in (1, 2, 3)
    ]
    # The searches run in turn, and each trial notes its train threads once and its dev threads twice.
    seen = iter(noted(home, "seen"))
    for fold in split(corpus, "event-loo"):
        assert set(islice(seen, 2 * (len(fold.train) + 2 * len(fold.dev)))) == {*ids(fold.train), *ids(fold.dev)}
    run_here("job-tuned.yaml")
    assert rumorray.results()["test_threads"].item() == len(corpus)
