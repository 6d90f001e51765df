"""Reference numbers on `demo`, each beside the revision that declares them.

After raising a revision: `python -m tests.reference.cases [CASE...]`. It records no new numbers under an old revision.
"""

import json
import os
import sys
import tempfile
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import rumorray
from rumorray.analysis.audit import cache as audit_cache
from rumorray.data.demo import build_demo
from rumorray.data.schema import with_columns
from rumorray.models.encoder import frozen
from rumorray.models.encoder.backbone import Backbone
from rumorray.models.encoder.pretrained import obtain
from rumorray.models.registry import MODELS, find_spec
from rumorray.storage import home
from rumorray.store.results import Store
from tests.helpers import run_here, store_dataset, write_job
from tests.tiny_language_models import tiny_language_model

FILE = Path(__file__).with_name("numbers.json")
TOLERANCE = 2e-3  # for rounding, which differs between processors
# Few steps, so that rounding does not grow, and large ones, so that they show.
_SETTINGS = {"epochs": 1, "learning_rate": 0.01, "batch_size": 64, "vector_size": 8, "filters": 4, "trees": 5}
_SETTINGS |= {"precision": "float32", "missing_features": "zero", "shots": 1, "most_characters": 20}


def _encoder(folder):
    """Fixed weights, which a new tiny encoder's would not be."""
    with zipfile.ZipFile(FILE.parents[1] / "released" / "v1.zip") as archive:
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith("encoder/")])
    return str(folder / "encoder")


def _store_datasets():
    demo = build_demo()
    labels = [label and ("yes" if label in ("false", "true") else "no") for label in demo.column("label").to_pylist()]
    posts = with_columns(demo.posts, label=labels, **{"feature.posts": 1.0 * demo.sizes[demo.thread_of]})
    binary = replace(demo, posts=posts, labels=("no", "yes"))
    store_dataset(binary.where(demo.events < 32), "binary", positive="yes", metric="f1")
    store_dataset(binary.where(demo.events >= 24), "other", positive="yes", metric="f1")


def _job(name, folder, chosen=(), **keys):
    _store_datasets()
    settings = _SETTINGS | {"encoder": _encoder(folder), "language_model": tiny_language_model("t5")} | dict(chosen)
    model = {key: value for key, value in settings.items() if hasattr(find_spec(name).settings, key)} | {"name": name}
    usual = {"datasets": ["binary"], "history": ["prior", "batch"], "deadlines": ["50%", "60min", "all"]}
    run_here(write_job(folder, models=[model], **usual | keys))
    rows = Store(home()).read(
        ["result_key", "history", "deadline", "error", "fingerprint", "probabilities", "threshold"]
    )
    rows = rows.sort_by([("history", "ascending"), ("deadline", "ascending")]).to_pylist()
    assert [row["error"] for row in rows] == [None] * len(rows)
    # Standardised, since a short training leaves the probabilities close together.
    chances = [np.array(row["probabilities"][1::2]) for row in rows]
    numbers = [[each.mean(), *(0.1 * (each - each.mean()) / (each.std() + 1e-5))[::16]] for each in chances]
    return rows[0]["fingerprint"], [rows[0]["threshold"], *np.concatenate(numbers)]


def _vectors(folder):
    context = rumorray.Context(inputs={"encoder": obtain(_encoder(folder), home())})
    encoder = frozen.FrozenEncoder.pretrained(Backbone("tiny", None, 16), "float32", context)
    return frozen.REVISION, encoder.embed(build_demo().source_column("text")[:4])[:, :8].ravel()


def _audit(folder):
    found = rumorray.audit("demo")
    return audit_cache.REVISION, [*found.probes["accuracy"], *(each.weight for each in found.findings)]


_ONCE = {"history": "prior", "deadlines": "all"}
CASES = {
    **{name: partial(_job, name) for name in MODELS},
    "claim-best, fast": partial(_job, "claim-best", chosen={"reads": ["tokens", "spelling"]}, **_ONCE),
    "claim-best, tuned": partial(_job, "claim-best", chosen={"related": ["other"]}, **_ONCE),
    **{f"{kind} split": partial(_job, "roottext", splits=kind, **_ONCE) for kind in ("mixed", "event-cv", "time")},
    "transfer": partial(
        _job, "roottext", datasets=[], transfer=[["other", "binary"]], transfer_removes="events", **_ONCE
    ),
    "augment": partial(_job, "roottext", augment={"datasets": ["other"], "engine": "none"}, **_ONCE),
    "cached vectors": _vectors,
    "audit": _audit,
}


def agree(numbers, others):
    return len(numbers) == len(others) and np.allclose(numbers, others, rtol=0, atol=TOLERANCE)


if __name__ == "__main__":
    recorded, refused = json.loads(FILE.read_text()), []
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["RUMORRAY_HOME"] = scratch
            revision, numbers = CASES[name](Path(scratch))
        if name not in recorded or recorded[name][0] != revision:
            recorded[name] = revision, [round(float(number), 4) for number in numbers]
        elif not agree(numbers, recorded[name][1]):
            refused.append(name)
    FILE.write_text("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(recorded[name])}" for name in CASES) + "\n}\n")
    sys.exit(f"The numbers changed and the revision did not: {', '.join(refused)}." if refused else 0)
