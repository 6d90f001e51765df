import pyarrow.parquet as pq
import pytest

import rumorray
from rumorray import UserError
from rumorray.evaluation.fitting import Fitting
from rumorray.experiment.folds import folds_of
from rumorray.experiment.grid import requests_of
from rumorray.experiment.job import Bounds, load_job
from rumorray.experiment.overrides import Overrides
from rumorray.experiment.studies import studies_of
from rumorray.experiment.trials import Trial, is_poor, winner
from rumorray.experiment.winners import job_text
from rumorray.storage import VERSION_KEY
from tests.evaluation.test_rules import with_published_split
from tests.helpers import ids, run_here, store_dataset, write_job


def studies(tmp_path, home, **keys):
    return studies_of(load_job(write_job(tmp_path, **{"models": ["meantext"]} | keys)), home)


def trial(*scores, status="complete", **point):
    return Trial(point=point, settings=point, status=status, scores=scores, seconds=1)


def test_the_space_is_the_models_own_or_the_grids_or_the_declared_one_less_what_is_fixed(tmp_path, home):
    own = {"name": "roottext", "search": {"dropout": {"low": 0, "high": "9e-1"}, "learning_rate": ["1e-4", 0.0001]}}
    models = [own, "roottext-psa-sum", {"name": "meantext", "epochs": 2}, "majority"]
    own, shared, declared = (each.space for each in studies(tmp_path, home, models=models, search={"filters": [8, 9]}))
    assert own == {"dropout": Bounds(low=0.0, high=0.9), "learning_rate": [1e-4]}
    assert isinstance(own["dropout"].low, float)
    assert shared == {"filters": [8, 9]}
    assert set(declared) == {"learning_rate", "weight_decay", "dropout"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"search": {"epoch": [1, 2]}}, "Did you mean 'epochs'"),
        ({"search": {"epochs": 3}}, "a list of values, or a range"),
        ({"search": {"epochs": {"low": 3, "high": 2}}}, "`low` must be below"),
        ({"search": {"epochs": {"low": 1, "hi": 2}}}, "high"),
        ({"search": {"dropout": {"low": 0, "high": 2}}}, "dropout = 2"),
        ({"models": [{"name": "meantext", "epochs": 1, "search": {"epochs": [2]}}]}, "both sets `epochs`"),
        ({"models": ["majority"]}, "nothing to search"),
        ({"models": [{"name": "meantext", "per_fold": {"fold-1": {"epochs": 1}}}]}, "is tuned already"),
    ],
)
def test_what_cannot_be_tuned_says_why(tmp_path, home, keys, message):
    with pytest.raises(UserError, match=message):
        studies(tmp_path, home, **keys)


def test_a_model_that_ignores_dev_is_tuned_on_a_clean_one(tmp_path, home, demo):
    published = with_published_split(demo)
    store_dataset(published.where(demo.events % 5 != 3), "no-dev")
    [study] = studies(tmp_path, home, datasets=["no-dev"])
    [fold] = folds_of(study.setup.data, home)
    train, dev, test = (
        set(part.source_column("event").to_pylist()) for part in (fold.train, fold.dev, fold.tests["test"])
    )
    assert dev
    assert not dev & (train | test)


def test_a_small_space_is_tried_once_through_beginning_with_the_untuned_settings(tmp_path, home):
    [study] = studies(tmp_path, home, search={"epochs": {"low": 29, "high": 31}})
    assert (study.remaining([]), study.first_points([])) == (3, [{"epochs": 30}, {"epochs": 29}, {"epochs": 31}])
    stored = [trial(0.5, epochs=30), trial(status="failed", epochs=31)]
    assert (study.remaining(stored), study.first_points(stored)) == (2, [{"epochs": 29}, {"epochs": 31}])


@pytest.mark.parametrize(
    ("keys", "same"),
    [
        ({"trials": 99, "history": ["batch"], "deadlines": ["10%"]}, True),
        ({"seeds": 1}, False),
        ({"split_seed": 1}, False),
        ({"search": {"epochs": [1, 2]}}, False),
    ],
)
def test_trials_are_shared_only_with_the_same_search(tmp_path, home, keys, same):
    assert (studies(tmp_path, home)[0].store == studies(tmp_path, home, **keys)[0].store) == same


def test_trials_are_judged_on_the_same_seeds():
    rivals = [[0.5, 0.9]] * 4
    assert [is_poor(scores, rivals) for scores in ([0.4], [0.5], [0.6, 0.6])] == [True, False, True]
    assert not is_poor([0.0], rivals[:3])
    steady = trial(0.6, 0.6)
    assert winner([trial(0.9, status="stopped"), trial(0.8, 0.2), steady]) is steady


def test_stored_trials_return_in_order_and_a_newer_format_is_refused(tmp_path, home):
    store, trials = studies(tmp_path, home)[0].store, [trial(0.1 * number, epochs=number) for number in range(5)]
    for each in trials:
        store.append(each)
    assert store.read() == trials
    file = store.folder.files(".parquet")[0]
    file.write_parquet(pq.read_table(file.path).replace_schema_metadata({VERSION_KEY: "2"}))
    with pytest.raises(UserError, match="trial format 2"):
        store.read()


def test_the_winning_job_runs_each_cell_with_its_own_winner(tmp_path, home):
    found = studies(tmp_path, home, splits=["event", "mixed"], deadlines=["10%"], split_seed=4, trials=5)
    file = tmp_path / "tuned.yaml"
    file.write_text(
        job_text([(study, trial(0.5, epochs=epochs)) for epochs, study in enumerate(found, start=1)], tmp_path)
    )
    cells = [request.cell for request in requests_of(load_job(file), home)]
    assert [(cell.split, cell.overrides) for cell in cells] == [("event", '{"epochs": 1}'), ("mixed", '{"epochs": 2}')]
    assert {(cell.model, cell.deadline, cell.split_seed) for cell in cells} == {("meantext-tuned", "10%", 4)}


def tuned_job(tmp_path, found):
    """In which the first search's winner has one hidden unit, the second's two, and so on."""
    winners = [(study, trial(0.5, hidden_size=size)) for size, study in enumerate(found, start=1)]
    (file := tmp_path / "tuned.yaml").write_text(job_text(winners, tmp_path))
    return file


@pytest.mark.parametrize(("keys", "searches"), [({"splits": ["mixed-cv"]}, 5), ({"split_seed": [0, 1]}, 2)])
def test_each_fold_and_draw_has_its_own_search_and_runs_with_its_own_winner(
    tmp_path, home, monkeypatch, keys, searches
):
    found = studies(tmp_path, home, models=[{"name": "meantext", "epochs": 1}], seeds=1, **keys)
    assert len({study.store for study in found}) == len(found) == searches
    assert job_text([(study, trial(0.5, hidden_size=1)) for study in found[1:]], tmp_path) is None

    sizes, fit = {}, Fitting.fit

    def noting(self, train, dev):
        sizes[tuple(ids(train))] = self.new_model().settings.hidden_size
        return fit(self, train, dev)

    monkeypatch.setattr(Fitting, "fit", noting)
    run_here(file := tuned_job(tmp_path, found))
    trained = (folds_of(study.setup.data, home)[study.fold].train for study in found)
    assert [sizes[tuple(ids(train))] for train in trained] == list(range(1, searches + 1))
    assert rumorray.results(file)[["model", "stale"]].to_numpy().tolist() == [["meantext-tuned", False]]


@pytest.mark.parametrize("change", [{"split_seed": 1}, {"splits": "event-cv"}])
def test_settings_that_were_tuned_by_fold_are_refused_for_other_folds(tmp_path, home, change):
    job = load_job(tuned_job(tmp_path, studies(tmp_path, home, splits=["mixed-cv"])))
    with pytest.raises(UserError, match="was tuned for other folds"):
        requests_of(Overrides(settings=change).applied_to(job), home)
