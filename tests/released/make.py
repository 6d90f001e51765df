"""Writes what a release stores, for later releases to open: `python make.py FOLDER` with that release installed.

Zip the folder as `vN.zip` beside this file. It uses the `demo` dataset and invented posts alone.
"""

import os
import shutil
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

import rumorray
from rumorray.data.cache import Cache
from rumorray.storage import home
from rumorray.training import loop
from tests.tiny_encoders import tiny_encoder

OWN_MODEL = """from rumorray import ModelSpec, NetworkModel, Recipe
from rumorray.data.text import Vocabulary, source_words
from rumorray.training.sparse import SparseLinear


class Words(NetworkModel):
    spec = ModelSpec(ignores=frozenset({"history", "deadline"}), sets_threshold=True)
    features_type = Vocabulary

    def learn_features(self, train, context):
        return Vocabulary.learn(source_words(train), size=100)

    def encode(self, threads):
        counts = self.features.count(source_words(threads))
        return lambda rows: counts[rows]

    def build_network(self):
        return SparseLinear(len(self.features), len(self.task.labels))

    def recipe(self):
        return Recipe(epochs=5, batch_size=32, learning_rate=0.02, keep="dev_accuracy")
"""
JOBS = {
    "unchanged": """
seeds: 3
grids:
  - datasets: [demo]
    models: [majority, {name: meantext, epochs: 2}, {name: rumor-best, preset: fast}, "words.py:Words"]
    deadlines: [60min, all]
    history: [prior, batch]
  - {datasets: [demo], models: [{name: roottext-psa-sum, epochs: 1, vector_size: 8}], splits: [event-cv], seeds: 1}
  - {datasets: [first], models: [{name: roottext, epochs: 2}], augment: {datasets: [second], engine: none}}
  - {transfer: [[first, second]], models: [{name: roottext, epochs: 2}]}
""",
    "binary": "{datasets: [claims], models: [{name: roottext, epochs: 2}, {name: claim-best, encoder: encoder}]}",
    "counts": "{datasets: [counted], models: [{name: rumor-best, preset: fast}], deadlines: [1min, all]}",
    "night": "{datasets: [demo], models: [{name: meantext, epochs: 10}], splits: [mixed], seeds: 2}",
    "search": "{datasets: [demo], models: [{name: roottext, search: {epochs: [1, 2]}}], seeds: 1}",
}
_TEXT = {"epochs": 6, "learning_rate": 0.01, "hidden_size": 8, "output_size": 8, "vocabulary_size": 200}
_WORDS = {"epochs": 4, "learning_rate": 0.01, "vector_size": 8, "filters": 4}
_ENCODER = {"encoder": "encoder", "epochs": 8, "learning_rate": 0.005}
SAVED = {
    "majority": {},
    "random": {},
    "roottext": _TEXT,
    "meantext": _TEXT,
    **{f"{text}text-psa-{how}": _TEXT | _WORDS for text in ("root", "mean") for how in ("sum", "mean")},
    "td-rvnn": {"epochs": 6, "hidden_size": 8, "vocabulary_size": 200},
    "bigcn": _TEXT | {"epochs": 20},
    "glan": _WORDS,
    "sman": _WORDS | {"user_size": 8, "heads": 2},
    "bert": _ENCODER,
    "bert-tabular": _ENCODER,
    "rumor-best": {"preset": "fast"},
    "claim-best": {"encoder": "encoder"},
    **{f"forest-{cue}": {"trees": 3} for cue in ("count", "range", "both")},
    "words.py:Words": {},
}


def import_datasets():
    posts = rumorray.export_dataset("demo").iloc[:, :12].dropna(axis=1, how="all")
    event = posts["id"].str.split("-").str[1].astype(int)
    rumorray.import_dataset(posts[event < 16], "first")
    rumorray.import_dataset(posts[(event >= 16) & (event < 32)], "second")
    is_false = posts["label"] == "false"
    posts = posts.assign(retweets=np.random.default_rng(0).poisson(3 + 20 * is_false))[event < 20]
    rumorray.import_dataset(posts, "counted", features=["retweets"])
    claims = posts.assign(label=is_false.map({True: "check", False: "fine"}))[posts["kind"] == "source"]
    rumorray.import_dataset(claims, "claims", features=["retweets"], positive="check", metric="f1")
    rumorray.export_dataset("claims", "export.csv")
    posts[event[posts.index] < 4].drop(columns=["label", "event"]).to_csv("feed.csv", index=False)


def save_models():
    for model, settings in SAVED.items():
        dataset = "claims" if model in ("claim-best", "bert-tabular", "roottext") else "counted"
        folder = Path("models", model.rpartition(":")[2])
        rumorray.train(dataset, model, out=folder, split="mixed", settings=settings)
        rumorray.predict(folder, "feed.csv", f"predictions/{folder.name}.csv", trust_code=True)


def save_checkpoint():
    class Checkpoints:
        def restore(self, read): ...

        def is_due(self):
            return True

        def save(self, write):
            Path("checkpoint").mkdir(exist_ok=True)
            write(Path("checkpoint"))

    torch.manual_seed(0)
    network = torch.nn.Linear(2, 1)
    objective = loop.Objective(lambda rng: [np.arange(1)], lambda rows: network(torch.ones(2)).square().sum(), float)
    loop.train(network, objective, rumorray.Recipe(3, 1, 0.1), rumorray.Context(checkpoints=Checkpoints()))
    Path("checkpoint/finished.txt").write_text(repr(network.weight.tolist()))


if __name__ == "__main__":
    shutil.copytree(tiny_encoder("bert", 1), Path(sys.argv[1], "encoder"))
    os.chdir(sys.argv[1])
    os.environ["RUMORRAY_HOME"] = "home"
    Path("words.py").write_text(OWN_MODEL)
    for name, text in JOBS.items():
        Path(f"{name}.yaml").write_text(text)
    import_datasets()
    for name in ("unchanged", "binary", "counts"):
        rumorray.run(f"{name}.yaml")
    rumorray.nightly("night.yaml", day=date(2030, 1, 1), report="report")
    shutil.rmtree("report")
    rumorray.tune("search.yaml")
    rumorray.audit("claims")
    rumorray.results(per_seed=True).to_csv("results.csv", index=False)
    Cache(home() / "cache" / "invented", pa.schema({"text": pa.large_string()})).add([{"key": "1", "text": "kept"}])
    save_models()
    save_checkpoint()
