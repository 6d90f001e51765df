from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import QuantileTransformer
from torch import nn

from rumorray import UserError
from rumorray.data.readers.checkthat import FEATURES
from rumorray.data.schema import STRING, with_columns
from rumorray.models.registry import find_spec
from rumorray.models.tabular.features import FeatureColumns, Scale
from rumorray.testing import ModelContract
from tests.tiny_encoders import TinySettings, fitted, tiny_encoder

WAYS_OUT = r"`rumorray hydrate`.*text-only model.*`missing_features: zero`"


def with_features(threads, **columns):
    """Each column is a list with a value for each thread."""
    named = {f"feature.{name}": pa.array(values).take(threads.thread_of) for name, values in columns.items()}
    return replace(threads, posts=with_columns(threads.posts, **named))


def with_claim_features(threads, failed=(), fill=(None, None)):
    """The seven features of a tweet, at random, but for the threads whose lookup failed."""
    rng, columns = np.random.default_rng(0), {}
    for field in FEATURES:
        is_flag = field.type == STRING
        values = rng.choice(["0", "1"], len(threads)) if is_flag else rng.lognormal(5, 3, len(threads)).round()
        kept = [fill[is_flag] if row in failed else value for row, value in enumerate(values.tolist())]
        columns[field.name.removeprefix("feature.")] = pa.array(kept, field.type)
    return with_features(threads, **columns)


class TestBertTabular(ModelContract):
    model, settings = "bert-tabular", TinySettings("bert")

    @classmethod
    def corpus(cls):
        return with_claim_features(super().corpus(), failed=(40, 90))


@pytest.fixture(scope="module")
def bare(demo):
    return demo.take(np.arange(41) * 12)  # one more than five batches


@pytest.fixture(scope="module")
def threads(bare):
    return with_claim_features(bare)


@pytest.fixture
def model(threads):
    return fitted("bert-tabular", threads)


def test_the_settings_and_layers_are_the_papers(model):
    paper = {"epochs": 1, "batch_size": 8, "learning_rate": 5e-5, "dropout": 0.1, "clean_text": True}
    assert paper.items() <= dict(find_spec("bert-tabular").settings).items()
    layers = [each for each in model.network.head.modules() if isinstance(each, nn.Linear)]
    assert [(each.in_features, each.out_features) for each in layers] == [(6, 5), (5, 5), (5, 2), (32 + 7, 4)]


@pytest.mark.parametrize("groups", ["all", "numeric", "categorical", "none"])
def test_each_feature_changes_the_output_if_and_only_if_its_group_is_used(threads, groups):
    model = fitted("bert-tabular", threads, features=groups)
    before = model.predict_proba(threads)
    for field in FEATURES:
        reversed_column = {field.name.removeprefix("feature."): threads.source_column(field.name)[::-1]}
        change = np.abs(model.predict_proba(with_features(threads, **reversed_column)) - before).max()
        is_used = groups in ("all", "categorical" if field.type == STRING else "numeric")
        assert change > 1e-4 if is_used else change == 0, field.name


@pytest.mark.parametrize("column", [[0.0, 10.0, 200.0, 3e6], ["red", "green", "blue", "grey"]])
def test_learns_a_label_that_only_a_users_own_feature_shows(demo, column):
    threads = with_features(demo, clue=[column[target] for target in demo.targets])
    threads = replace(threads, posts=with_columns(threads.posts, text=pa.nulls(len(threads.posts), STRING)))
    model = fitted("bert-tabular", threads, epochs=5, batch_size=32, learning_rate=0.05)
    assert (model.predict_proba(threads).argmax(axis=1) == threads.targets).mean() > 0.7


def test_the_encoder_reads_cleaned_text(model, threads):
    def scored(text):
        texts = pa.array([text] * len(threads.posts), STRING)
        return model.predict_proba(replace(threads, posts=with_columns(threads.posts, text=texts)))

    np.testing.assert_array_equal(scored("12 giant #moon @river http://t.co/x"), scored("number giant"))
    assert not np.array_equal(scored("number giant"), scored("number tower"))


def test_it_takes_any_encoder(threads):
    model = fitted("bert-tabular", threads, encoder=tiny_encoder("xlnet"))
    assert model.encoder.transformer.config.model_type == "xlnet"
    assert np.isfinite(model.predict_proba(threads)).all()


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_failed_lookups_count_as_zero_while_they_are_not_most(model, bare, missing):
    failed, zeros = (with_claim_features(bare, range(20), fill) for fill in [(missing, None), (0.0, "0")])
    np.testing.assert_array_equal(model.predict_proba(failed), model.predict_proba(zeros))


def test_a_set_that_mostly_lacks_features_is_refused_whatever_was_scored_before(model, threads, bare):
    model.predict_proba(threads)
    with pytest.raises(UserError, match=f"to score.*followers.*21 of 41.*{WAYS_OUT}"):
        model.predict_proba(with_claim_features(bare, range(21)))
    for lacking in (bare, bare.take(np.arange(1)), with_features(bare, has_url=["1"] * len(bare))):
        with pytest.raises(UserError, match=WAYS_OUT):
            model.predict_proba(lacking)


def test_a_saved_model_refuses_it_too(model, bare, tmp_path):
    model.save(tmp_path)
    loaded = type(model)(model.settings, model.task)
    loaded.load(tmp_path)
    with pytest.raises(UserError, match=WAYS_OUT):
        loaded.predict_proba(bare)


def test_the_ways_out_work(threads, bare):
    filling = fitted("bert-tabular", threads, missing_features="zero")
    zeros = with_claim_features(bare, range(len(bare)), (0.0, "0"))
    np.testing.assert_array_equal(filling.predict_proba(bare), filling.predict_proba(zeros))
    text_only = fitted("bert-tabular", threads, features="none")
    np.testing.assert_array_equal(text_only.predict_proba(bare), text_only.predict_proba(threads))


def test_training_on_posts_that_mostly_lack_features_is_refused(bare):
    with pytest.raises(UserError, match=f"to train on.*{WAYS_OUT}"):
        fitted("bert-tabular", with_claim_features(bare, range(30)))
    with pytest.raises(UserError, match="No training post has a value"):
        fitted("bert-tabular", bare, missing_features="zero")


def test_a_feature_that_is_rare_in_training_may_be_absent(threads):
    features = FeatureColumns.learn(with_features(threads, award=["gold"] + [None] * 40), "all")
    features.check_present(threads, "to score")
    assert features.flags(threads)[0, -3:].tolist() == [1, 0, 0]


def test_rare_and_new_categories_share_a_column(demo):
    features = FeatureColumns.learn(with_features(demo, town=["a", "a", *map(str, range(len(demo) - 2))]), "all")
    flags = features.flags(with_features(demo.take(np.arange(3)), town=["a", "99", "new"]))
    assert flags.shape == (3, 101)
    assert flags.argmax(axis=1).tolist() == [0, 100, 100]


def test_a_feature_of_another_type_is_refused(model, threads):
    with pytest.raises(UserError, match=r"feature\.likes holds categories here"):
        model.predict_proba(with_features(threads, likes=["many"] * len(threads)))


def test_the_scale_agrees_with_scikit_learn_away_from_the_extremes():
    train, test = np.random.default_rng(0).lognormal(5, 3, (2, 5000, 1))
    expected = QuantileTransformer(output_distribution="normal").fit(train).transform(test).ravel()
    inner = np.abs(expected) < 2.5
    np.testing.assert_allclose(Scale.learn(train.ravel()).apply(test.ravel())[inner], expected[inner], atol=0.02)


@given(*[st.lists(st.integers(-5, 10**12).map(float), min_size=1)] * 2)
def test_a_scale_is_bounded_and_keeps_order(train, test):
    scaled = Scale.learn(np.array(train)).apply(np.sort(test))
    assert (np.abs(scaled) < 6).all()
    assert (np.diff(scaled) >= 0).all()
