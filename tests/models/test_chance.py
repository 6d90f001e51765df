import numpy as np

from rumorray import Context, Settings, Task
from rumorray.models.chance import Random
from rumorray.testing import ModelContract


class TestMajority(ModelContract):
    model, least_accuracy = "majority", 0.25


class TestRandom(ModelContract):
    model, least_accuracy = "random", 0.1


def test_random_guesses_are_uniform_and_follow_the_seed(demo):
    guesses = []
    for seed in (0, 1):
        model = Random(Settings(), Task(demo.labels))
        model.fit(demo, demo, Context(seed))
        guesses.append(model.predict_proba(demo.unlabelled()))
    np.testing.assert_allclose(guesses[0].mean(axis=0), 0.25, atol=0.06)
    assert 0.15 < (guesses[0] * guesses[1]).sum(axis=1).mean() < 0.35
