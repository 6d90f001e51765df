"""`python -m benchmarks.translate [TEXTS]`: how close `translate` comes to a loopback server's rate limit."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.enriching import LATENCY, RATE, report
from tests.enrich import servers

_TEXT = "Vandaag zijn er {} nieuwe besmettingen gemeld. " + "De ziekenhuizen zeggen dat de druk verder oploopt. " * 3


def main(count=8000):
    with servers.Google(latency=LATENCY, rate=RATE) as server, tempfile.TemporaryDirectory() as folder:
        os.environ["RUMORRAY_GOOGLE_URL"] = server.address
        file = Path(folder, "posts.csv")
        file.write_text("\n".join(["text", *map(_TEXT.format, range(count))]))
        report(server, "translate", file, "--engine", "google", "--from", "nl", "--out", Path(folder, "out.parquet"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
