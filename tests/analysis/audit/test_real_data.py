import re
from dataclasses import replace

import pyarrow as pa
import pytest

import rumorray
from rumorray.data.schema import with_columns
from tests.analysis.audit.synthetic import audited, checks

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_data")]


def accuracy(audit, probe):
    return audit.probes.set_index("name").loc[probe, "accuracy"]


def evidence(audit, check):
    return audit.findings[checks(audit).index(check)].evidence


def test_twitter16_is_given_away_by_its_dates():
    audit = rumorray.audit("twitter16")
    assert checks(audit)[0] == "date"
    assert accuracy(audit, "date") == pytest.approx(0.87, abs=0.02)
    assert {"publisher_post_count", "propagation", "collection"} <= set(checks(audit))
    assert audit.collections.query("collection == 'PLOS_ONE'")["label"].tolist() == ["true"]


def test_twitter15_has_paul_walker_and_prolific_publishers():
    audit = rumorray.audit("twitter15")
    assert (audit.statistics.events, audit.statistics.labelling) == (298, "event-level")
    assert '"paul walker" is in 77 of the 80 threads' in evidence(audit, "event_keywords")
    assert accuracy(audit, "publisher_post_count") == pytest.approx(0.45, abs=0.02)
    assert "publisher_post_count" in checks(audit)[:3]


def test_paul_walker_is_found_without_the_events_too():
    corpus = rumorray.load_corpus("twitter15").conversation
    audit = audited(replace(corpus, posts=with_columns(corpus.posts, event=pa.nulls(len(corpus.posts)))))
    assert '"paul walker"' in evidence(audit, "label_keywords")


def test_pheme_shares_an_event_between_dev_and_test():
    audit = rumorray.audit("pheme")
    assert checks(audit)[0] == "shared_events"
    assert "87 of 97 dev threads" in audit.findings[0].evidence
    assert audit.statistics.labelling == "post-level"


@pytest.mark.parametrize("name", ["ct22-1a-en", "ct22-1b-en"])
def test_every_checkthat_test_tweet_that_is_in_another_part_is_found(name):
    tweets = rumorray.load_corpus(name).posts.select(["id", "post_id", "split"]).to_pandas()
    test, others = tweets.query("split == 'test'"), tweets.query("split != 'test'")
    leaked = set(test["id"][test["post_id"].isin(others["post_id"])])
    audit = rumorray.audit(name)
    assert leaked
    assert leaked <= set(audit.duplicates.query("part == 'test'")["id"])
    assert re.search(r"\d test threads ha(s|ve) a copy in train", evidence(audit, "duplicates"))
    assert "feature.followers" in evidence(audit, "missing_shift")
