"""How often the audit finds something in clean synthetic data, and how often it finds a planted shortcut.

python -m benchmarks.audit_errors [SEEDS]
"""

import sys
from collections import Counter

from tests.analysis.audit.synthetic import PLANTS, SHAPES, audited, checks, synthetic

FIRST_SEED = 1_000  # none that the tests use


def main(seeds=30):
    for shape, options in SHAPES.items():
        found = [checks(audited(synthetic(seed, **options))) for seed in range(FIRST_SEED, FIRST_SEED + seeds)]
        kinds = Counter(check for each in found for check in each)
        print(f"clean, {shape}: a finding in {sum(map(bool, found))} of {seeds} {dict(kinds) or ''}")
    for plant in (*PLANTS, "event_keywords", "label_keywords"):
        audits = [audited(synthetic(seed, plant=plant)) for seed in range(FIRST_SEED, FIRST_SEED + seeds, 3)]
        hits = sum(plant in (*checks(audit), *audit.probes.query("shortcut")["name"]) for audit in audits)
        print(f"planted {plant}: found in {hits} of {len(audits)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
