"""Each command on small, large and awkward inputs: python -m benchmarks.commands [INPUT,...]

Times are for the whole command. The last table calls the Python functions, once imported, on the smallest input.
"""

import os
import shlex
import sys
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path

import yaml

import rumorray
from benchmarks import corpora
from benchmarks.measuring import RUMORRAY, measure, print_table, scratch_home
from rumorray.data.catalog import CATALOG
from tests.enrich import servers

JOB = {"datasets": ["mine"], "models": ["majority", {"name": "meantext", "epochs": 1}]}
ON_POSTS = {
    "data export": "data export {input} --out posts.csv",
    "data import": "data import posts.csv --name mine",
    "audit": "audit mine",
    "train": "train --dataset mine --out model --set preset=fast",
    "predict": "predict model posts.csv --out predictions.csv",
    "score": "score posts.csv predictions.csv",
}
# Against servers on loopback that answer at once. The posts that are not English are translated.
ON_SERVICES = {
    "hydrate": "hydrate mine --name hydrated --max-reads 2000000 --rate 1000",
    "translate": "translate mine --engine google --rate 1000",
}
# Their cost is Ray's start, the models' own, or that of the results, so the shapes of threads add nothing.
ON_JOBS = {
    "run": "run job.yaml",
    "results": "results",
    "compare": "compare meantext majority",
    "errors": "errors meantext",
    "report": "report --out report",
    "data list": "data list",
}
ON_SMALL_JOBS = {"tune": "tune job.yaml --trials 2 --seeds 1", "nightly": "nightly job.yaml"}
LINES = ON_POSTS | ON_SERVICES | ON_JOBS | ON_SMALL_JOBS


def costs(dataset, cost):
    lines = ON_POSTS if dataset in corpora.SHAPES else ON_POSTS | ON_JOBS if dataset in ("10x", "100x") else LINES
    with scratch_home() as folder, chdir(folder), servers.X() as x, servers.Google() as google:
        os.environ |= {
            "RUMORRAY_X_URL": x.address,
            "X_BEARER_TOKEN": servers.TOKEN,
            "RUMORRAY_GOOGLE_URL": google.address,
        }
        Path("job.yaml").write_text(yaml.safe_dump(JOB))
        (rumorray.fetch_dataset if dataset in CATALOG else corpora.store)(dataset)
        found = {name: cost(shlex.split(line.format(input=dataset))) for name, line in lines.items()}
    return [found.get(name, "") for name in LINES]


def as_command(words):
    # Reading the memory of all Ray's processes takes a core for a good part of a second.
    taken = measure(*RUMORRAY, *words, sample_every=3 if words[0] in ("run", *ON_SERVICES, *ON_SMALL_JOBS) else 0.25)
    return f"{taken.seconds:.1f} s, {taken.peak_gb:.1f} GB"


def as_function(words):
    """Through the command's shell, which is a few lines."""
    from rumorray.cli import app

    started = time.perf_counter()
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        assert not app(words, standalone_mode=False)
    return f"{time.perf_counter() - started:.2f} s"


def main(inputs=None):
    names = [f"`{name}`" for name in LINES]
    for datasets in [inputs.split(",")] if inputs else (corpora.SIZES, corpora.SHAPES):
        rows = zip(names, *(costs(dataset, as_command) for dataset in datasets), strict=True)
        print_table(["Command", *datasets], [row for row in rows if any(row[1:])])
    if not inputs:
        costs("1x", as_function)  # which imports all
        print_table(["In Python", "1x"], zip(names, costs("1x", as_function), strict=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
