"""`python -m benchmarks.hydrate [IDS]`: how close `hydrate` comes to a loopback server's rate limit."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.enriching import LATENCY, RATE, report
from tests.enrich import servers


def main(count=100_000):
    with servers.X(latency=LATENCY, rate=RATE) as server, tempfile.TemporaryDirectory() as folder:
        os.environ |= {"RUMORRAY_X_URL": server.address, "X_BEARER_TOKEN": servers.TOKEN}
        file = Path(folder, "ids.csv")
        file.write_text("\n".join(["id", *map(servers.tweet_id, range(count))]))
        report(server, "hydrate", file, "--max-reads", count, "--out", Path(folder, "out.parquet"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
