import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

import rumorray
from rumorray import UserError


def labelled(ids, labels):
    return pd.DataFrame({"id": list(ids), "label": list(labels)})


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), max_size=20), st.integers(0, 99))
def test_scores_are_scikit_learns_in_any_order_of_rows(pairs, seed):
    true, predicted = zip((1, 1), (0, 1), *pairs, strict=True)
    shuffled = labelled(range(len(true)), predicted).sample(frac=1, random_state=seed)
    expected = accuracy_score(true, predicted), f1_score(true, predicted, average="macro"), f1_score(true, predicted)
    assert list(rumorray.score(labelled(range(len(true)), true), shuffled)["score"]) == pytest.approx(expected)


@pytest.mark.parametrize(("subtask", "metric", "expected"), [("1A", "f1", 0.8), ("1B", "accuracy", 0.75)])
def test_a_submission_gets_its_subtasks_metric(tmp_path, subtask, metric, expected):
    gold, submission = tmp_path / f"CT22_english_{subtask}_x_test_gold.tsv", tmp_path / "mine.tsv"
    tweets = [f"COVID-19\t{tweet}\tx\twords\t{label}" for tweet, label in zip("1234", "1100", strict=True)]
    gold.write_text("\n".join(["topic\ttweet_id\ttweet_url\ttweet_text\tclass_label", *tweets]))
    rows = [f"COVID-19\t{tweet}\t{label}\trun" for tweet, label in zip("4321", "0111", strict=True)]
    submission.write_text("\n".join(["topic\ttweet_id\tclass_label\trun_id", *rows]))
    scores = rumorray.score(gold, submission)
    assert scores[scores["official"]][["metric", "score"]].to_numpy().tolist() == [[metric, expected]]
    with pytest.raises(UserError, match="different subtasks"):
        rumorray.score(gold, submission.rename(tmp_path / "subtask1C_harmful_english.tsv"))


def test_missing_extra_and_repeated_ids_are_all_named():
    with pytest.raises(UserError) as raised:
        rumorray.score(labelled("abcdd", "01010"), labelled("aacdx", "01010"))
    for fault in ("gold table (1): 'd'", "Repeated in the predictions (1): 'a'", "predictions (1): 'b'", "(1): 'x'"):
        assert fault in str(raised.value)


def test_a_prediction_without_a_label_is_not_called_missing():
    with pytest.raises(UserError, match=r"gold posts\. In the predictions with no label \(1\): 'b'\.$"):
        rumorray.score(labelled("ab", "01"), labelled("ab", ["0", "NaN"]))


@pytest.mark.parametrize("rounded", ["1.25612E+18", "1256120472875524096.0"])
def test_ids_that_were_rounded_in_either_table_are_given_as_the_cause(rounded):
    tables = labelled(["1256120472875524097", "b"], "01"), labelled([rounded, "b"], "01")
    for gold, predictions in (tables, tables[::-1]):
        with pytest.raises(UserError, match="keep ids as text"):
            rumorray.score(gold, predictions)


@pytest.mark.parametrize("slip", ["#REF!", "2", "yes"])
def test_a_slip_in_a_submission_is_not_a_third_class(tmp_path, slip):
    file = tmp_path / "subtask1C_harmful_english.csv"
    labelled("abc", ["0", "1", slip]).to_csv(file, index=False)
    with pytest.raises(UserError, match=f"tweet c is given '{slip.lower()}'"):
        rumorray.score(labelled("abc", "011"), file)


def test_a_class_that_the_gold_posts_lack_counts_and_is_named(caplog):
    scores = rumorray.score(labelled("abc", "011"), labelled("abc", "012"))
    assert list(scores["score"]) == pytest.approx([2 / 3, (1 + 2 / 3 + 0) / 3])
    assert "No gold post has the predicted label '2'" in caplog.text


def test_a_kept_gold_column_is_not_taken_for_the_prediction():
    predictions = labelled("ab", "10").assign(tweet_id=["a", "b"], class_label=["0", "1"])
    assert rumorray.score(labelled("ab", "01"), predictions)["score"][0] == 0


def test_escaped_cells_match_and_unlabelled_gold_rows_do_not_count():
    gold = labelled(["-a", "b", "c", "d"], ["-x", "True", None, None])
    scores = rumorray.score(gold, labelled(["'-a", "b", "c"], ["'-x", "true", "true"]))
    assert (scores["score"][0], scores["posts"][0]) == (1, 2)


def test_labels_of_another_task_are_refused():
    with pytest.raises(UserError, match="gold labels are '0', '1'"):
        rumorray.score(labelled("ab", "01"), labelled("ab", ["fine", "rumor"]))


def test_gold_with_nothing_to_join_on_is_refused():
    with pytest.raises(UserError, match="--column id=NAME"):
        rumorray.score(pd.DataFrame({"key": ["a"], "label": ["0"]}), labelled("a", "0"))
