"""A whole fit of each small network beside release 0.1.0: python -m benchmarks.fits [DATASET]

The CPU time of seed 0 on the published split, on one core.
"""

import os
import subprocess
import sys
from pathlib import Path

import rumorray
from benchmarks.measuring import print_table, scratch_home
from benchmarks.release import released

_FIT = """
import sys, time, torch, rumorray
from rumorray.data.splits import split
from rumorray.models.registry import find_spec, model_class
from rumorray.storage import home

torch.set_num_threads(1)
name, info = sys.argv[1], rumorray.fetch_dataset(sys.argv[2])
spec, [fold], epochs = find_spec(name), split(rumorray.load_corpus(info.name), "published"), []
settings = spec.resolve(info.family, {}, name)
model = model_class(spec.implementation)(settings, rumorray.Task(info.labels))
context, started = rumorray.Context(inputs=settings.inputs(info, home()), progress=epochs.append), time.process_time()
model.fit(fold.train, fold.dev, context)
print(time.process_time() - started, len(epochs))
"""


def fit(checkout, *arguments):
    variables = os.environ | {"PYTHONPATH": str(checkout)}
    seconds, epochs = subprocess.check_output([sys.executable, "-P", "-c", _FIT, *arguments], env=variables).split()
    return float(seconds), int(epochs)


def main(dataset="twitter15"):
    rows = []
    with scratch_home(), released() as release:
        rumorray.fetch_dataset(dataset)
        for name in ("meantext-psa-sum", "glan", "sman"):
            ours, theirs = sides = [fit(checkout, name, dataset) for checkout in (Path(__file__).parents[1], release)]
            ratio = (theirs[0] / theirs[1]) / (ours[0] / ours[1])
            rows.append(
                [f"`{name}`", *(f"{seconds:.1f} s, {epochs} epochs" for seconds, epochs in sides), f"{ratio:.2f}x"]
            )
    print_table([dataset, "rumorray", "0.1.0", "Ratio an epoch"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
