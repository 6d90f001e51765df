import pytest

from rumorray import UserError
from rumorray.experiment.job import load_job, shipped_jobs
from rumorray.experiment.overrides import Overrides
from rumorray.models.registry import find_spec
from tests.helpers import write_job


@pytest.mark.parametrize("name", shipped_jobs())
def test_shipped_jobs_name_real_models_and_settings(name):
    for grid in load_job(name).grids:
        for entry in grid.models:
            assert find_spec(entry.name).resolve("", entry.settings, entry.label)


def test_a_job_as_people_type_it(tmp_path):
    text = "\ufeffdatasets: demo\r\nmodels:\r\n- {name: meantext, label: 3, learning_rate: 1e-4}\r\n"
    text += "deadlines: [10%, 1h]\r\n"
    (tmp_path / "job.yaml").write_text(text)
    [grid] = load_job(tmp_path / "job.yaml").grids
    assert (grid.datasets, grid.models[0].label, grid.deadlines) == (["demo"], "3", ["10%", "60min"])
    assert find_spec("meantext").resolve("", grid.models[0].settings, "").learning_rate == 1e-4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "should hold keys"),
        ("models: [a", "not valid YAML"),
        ("datasets: [demo]", "'models' is missing"),
        ("models: [a]", "name some `datasets`"),
        ("datasets: [demo]\nmodels: [a]\nseed: 3", "Did you mean 'seeds'"),
        ("datasets: [demo]\nmodels: [a]\nmodels: [b]", "'models' is given twice"),
        ("datasets: [demo]\nmodels: [a, {name: a, epochs: 2}]", "two models are labelled 'a'"),
        ("datasets: [demo]\nmodels: [a]\nsplits: [random]", "'published', 'event'"),
        ("datasets: [demo]\nmodels: [a]\ndeadlines: [60]", "a deadline is"),
        ("datasets: [demo]\nmodels: [{name: a, workers: 0}]", "workers = 0"),
        ("datasets: [demo]\nmodels: [a]\naugment: {language: nl}", "Did you mean 'languages'"),
        ("grids: [demo]", "`grids` should be a list"),
        ("include: [job.yaml]", "includes itself"),
    ],
)
def test_a_bad_job_says_why(tmp_path, text, message):
    (tmp_path / "job.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_job(tmp_path / "job.yaml")


def test_overrides_narrow_and_extend(tmp_path):
    job = load_job(write_job(tmp_path, datasets=["a", "b"], models=["majority", "meantext"], transfer=[["a", "b"]]))
    settings = {"epochs": 2, "roottext.epochs": 3, "splits": "mixed, time"}
    [grid] = Overrides(["b", "c"], ["meantext", "roottext"], ["random"], 4, settings).applied_to(job).grids
    assert (grid.datasets, grid.transfer, grid.seeds, grid.splits) == (["b", "c"], [], 4, ["mixed", "time"])
    chosen = {entry.label: entry.settings for entry in grid.models}
    assert chosen == {"meantext": {"epochs": 2}, "roottext": {"epochs": 3}, "random": {}}


@pytest.mark.parametrize(
    ("job", "names"),
    [("checkthat", ["bert-tabular-text", "bert-tabular"]), ("checkthat", ["bert-tabular"]), ("best", ["claim-best"])],
)
def test_a_label_does_not_bring_in_the_models_variants(job, names):
    grids = Overrides(models=names).applied_to(load_job(job)).grids
    assert {entry.label for grid in grids for entry in grid.models} == set(names)


def test_a_name_that_is_no_label_stands_for_all_its_variants(tmp_path):
    variants = [{"name": "meantext", "label": f"epochs-{epochs}", "epochs": epochs} for epochs in (1, 2)]
    [grid] = (
        Overrides(models=["meantext"]).applied_to(load_job(write_job(tmp_path, models=[*variants, "random"]))).grids
    )
    assert [entry.label for entry in grid.models] == ["epochs-1", "epochs-2"]


def test_overrides_drop_included_grids_that_they_empty(tmp_path):
    write_job(tmp_path, "one", models=["majority"])
    write_job(tmp_path, "two", models=["random"])
    (tmp_path / "both.yaml").write_text("include: [one.yaml, two.yaml]")
    [grid] = Overrides(models=["random"]).applied_to(load_job(tmp_path / "both.yaml")).grids
    assert [entry.name for entry in grid.models] == ["random"]


def test_listed_grids_share_the_files_other_keys(tmp_path):
    grids = load_job(write_job(tmp_path, seeds=4, grids=[{"models": ["random"]}, {"seeds": 2}])).grids
    assert [(grid.models[0].name, grid.seeds) for grid in grids] == [("random", 4), ("majority", 2)]


def test_a_setting_that_no_model_has_is_refused():
    with pytest.raises(UserError, match="Did you mean 'epochs'"):
        Overrides(settings={"epoch": 2}).applied_to(load_job("demo"))
