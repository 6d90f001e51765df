import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier

from rumorray.models.forest.model import interaction_count, time_range
from rumorray.models.forest.spec import ForestSettings
from rumorray.models.forest.trees import Forest
from rumorray.models.registry import find_spec
from rumorray.testing import ModelContract
from tests.helpers import MINUTE, corpus_of


class CueContract:
    settings = {"trees": 5}
    least_accuracy = 0.9

    @classmethod
    def corpus(cls):
        """The class decides how many reposts a post gets, and for how long."""
        posts = []
        for number in range(80):
            source = {"id": f"s{number}", "label": "abcd"[number % 4], "event": f"e{number}", "time": number * MINUTE}
            posts.append(source)
            for delay in range(1, 2 * (number % 4) + number % 3 // 2 + 2):
                repost = {"parent_id": source["id"], "kind": "repost", "time": (number + delay) * MINUTE}
                posts.append({"id": f"s{number}:{delay}", **repost})
        return corpus_of(*posts)


class TestForestCount(CueContract, ModelContract):
    model = "forest-count"


class TestForestRange(CueContract, ModelContract):
    model = "forest-range"


class TestForestBoth(CueContract, ModelContract):
    model = "forest-both"


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), cues=st.integers(1, 2), leaf_size=st.integers(1, 40))
def test_probabilities_equal_scikit_learns_even_if_a_class_is_missing(seed, cues, leaf_size):
    rng = np.random.default_rng(seed)
    rows, targets = rng.integers(0, 30, (60, cues)) / 10, rng.choice([0, 1, 3], 60)
    theirs = RandomForestClassifier(4, min_samples_leaf=leaf_size, random_state=seed).fit(rows, targets)
    ours = Forest.grow(rows, targets, 4, ForestSettings(trees=4, leaf_size=leaf_size), seed)
    # Twentieths fall on the thresholds, and the rest fill several blocks.
    scored = np.concatenate([rng.integers(0, 60, (200, cues)) / 20, rng.uniform(-1, 4, (2500, cues))])
    np.testing.assert_allclose(ours.probabilities(scored), np.insert(theirs.predict_proba(scored), 2, 0, 1), atol=1e-6)


def test_cues_count_reposts_and_skip_missing_times():
    corpus = corpus_of(
        {"id": "a", "time": 10 * MINUTE},
        {"id": "a1", "parent_id": "a", "time": 12 * MINUTE},
        {"id": "a2", "parent_id": "a", "kind": "repost", "time": 40 * MINUTE},
        {"id": "a3", "parent_id": "a1"},
        {"id": "alone", "time": 0},
        {"id": "untimed"},
        {"id": "untimed1", "parent_id": "untimed"},
    )
    assert (interaction_count(corpus).tolist(), time_range(corpus).tolist()) == ([3, 0, 1], [30, 0, 0])


@pytest.mark.parametrize(("name", "applies"), [("forest-count", True), ("forest-range", False), ("forest-both", False)])
def test_only_the_count_applies_where_replies_have_no_times(name, applies):
    assert (find_spec(name).needs <= {"replies", "times"}) == applies
