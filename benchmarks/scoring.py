"""`predict` with `rumor-best` beside release 0.1.0 and sentence-transformers: python -m benchmarks.scoring [POSTS]

All run the same ten layers of roberta-base on the same tweets, as whole commands on every core. The model is one that
the release saved, and sentence-transformers, with its defaults, only encodes.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import rumorray
from benchmarks.measuring import RUMORRAY, measure, print_table, scratch_home
from benchmarks.release import command_of, released

_ENCODE = """
import sys, pandas, sentence_transformers
sentence_transformers.SentenceTransformer(sys.argv[1]).encode(pandas.read_csv(sys.argv[2])["text"].tolist())
"""


def main(posts=2000):
    with scratch_home() as folder, released() as checkout:
        release = command_of(checkout)
        model, feed, tweets = Path(folder, "model"), Path(folder, "feed.csv"), rumorray.load_corpus("ct22-1b-en")
        labelled = pd.DataFrame({name: tweets.source_column(name).to_pylist() for name in ("text", "label")}).dropna()
        # As the model would rewrite them, so that sentence-transformers has no more tokens to read.
        labelled["text"] = labelled["text"].replace({r"https?://\S+": "URL", r"(\B@\w+\s*)+": "@user "}, regex=True)
        rumorray.import_dataset(labelled[posts : posts + 400], "tweets", infer_events=False)
        labelled[:posts].to_csv(feed, columns=["text"], index=False)
        measure(*release, "train", "--dataset", "tweets", "--model", "rumor-best", "--out", model)
        contenders = {
            "rumorray": RUMORRAY,
            "rumorray, held to float32": ("env", "RUMORRAY_PRECISION=float32", *RUMORRAY),
            "rumorray 0.1.0": release,
        }
        seconds, answers = {}, {}
        for number, (name, command) in enumerate(contenders.items()):
            seconds[name] = measure(*command, "predict", model, feed, "--out", Path(folder, f"{number}.csv")).seconds
            answers[name] = pd.read_csv(Path(folder, f"{number}.csv"))
        seconds["sentence-transformers"] = measure(
            sys.executable, "-c", _ENCODE, model / "learned/encoder", feed
        ).seconds

    def cells(name):
        timing = [name, f"{seconds[name]:.1f} s", f"{seconds[name] / seconds['rumorray']:.2f}x"]
        if name not in answers:
            return [*timing, "", ""]
        right = answers[name]["label"].to_numpy() == labelled["label"][:posts].astype(int).to_numpy()
        gap = np.abs(answers[name]["p_1"] - answers["rumorray 0.1.0"]["p_1"]).max()
        return [*timing, f"{right.mean():.1%}", f"{gap:.4f}"]

    print_table(
        [f"{posts:,} tweets", "Time", "Ratio", "Accuracy", "Largest change in a probability"], map(cells, seconds)
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
