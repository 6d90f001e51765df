"""A queue of 100 with groups, reasons and 30 days of memory, beside plain scoring of the same feed.

python -m benchmarks.desk [POSTS] [KEY=VALUE ...]

The model is `claim-best` with the `fast` preset, trained on `ct22-1a-en`: English is the quickest to score, and so the
hardest case. Each post joins halves of two tweets of `ct22-1b-en`, and a fifth are retweets of others. The memory holds
30 queues of 100, from feeds that share posts with this one.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import rumorray
from benchmarks.measuring import scratch_home
from benchmarks.predict import run

DATASET, TWEETS, TOP, DAYS, TARGET = "ct22-1a-en", "ct22-1b-en", 100, 30, 1.3


def feed_of(size):
    rng, tweets = np.random.default_rng(0), rumorray.export_dataset(TWEETS)
    words, (firsts, seconds) = [text.split() for text in tweets["text"]], rng.integers(len(tweets), size=(2, size))
    halves = (
        (words[a][: len(words[a]) // 2], words[b][len(words[b]) // 2 :]) for a, b in zip(firsts, seconds, strict=True)
    )
    texts = [" ".join(start + end) for start, end in halves]
    for place in range(size - size // 5, size):
        texts[place] = f"RT @user{place}: {texts[int((size - size // 5) ** rng.random())]}"
    columns = {name: tweets[name].to_numpy()[firsts] for name in ("lang", "time")}
    return pd.DataFrame({"id": 10**18 + 7 * np.arange(size), "text": texts} | columns).sample(frac=1, random_state=0)


def main(size, settings):
    with scratch_home() as home:
        model, posts, seen = (Path(home, name) for name in ("model", "feed.csv", "seen"))
        run("train", "--dataset", DATASET, "--out", model, *(f"--set={each}" for each in ("preset=fast", *settings)))
        feed, detector = feed_of(size), rumorray.load(model)
        feed.to_csv(posts, index=False)
        for day in range(DAYS):
            detector.predict(feed.sample(3 * TOP, random_state=day), top=TOP, group_duplicates=True, seen=seen)
        review = ("--top", TOP, "--group-duplicates", "--explain", "--seen", seen)
        scoring = run("predict", model, posts, "--out", Path(home, "scores.csv"))
        queueing = run("predict", model, posts, "--out", Path(home, "queue.xlsx"), *review)
        assert len(pd.read_excel(Path(home, "queue.xlsx"), engine="calamine")) == TOP
        assert len(list(seen.iterdir())) == DAYS + 1
    for name, (seconds, cpu, _) in ((f"scoring {size:,} posts", scoring), (f"a queue of {TOP} from them", queueing)):
        print(f"{name}: {seconds:.1f} s, {cpu:.1f} s of CPU")
    print(f"the queue takes {queueing[0] / scoring[0]:.2f} times as long (target: at most {TARGET})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500_000, sys.argv[2:])
