"""What the report says first, and what it warns of."""

import re

import pytest

import rumorray
from rumorray.analysis.audit.result import Finding
from rumorray.choices import SplitKind
from rumorray.report.summary import _SPLITS
from tests.helpers import corpus_of, run_here, store_dataset, write_job
from tests.report.reading import latex, shown, table, words
from tests.report.stores import store_cell

pytestmark = pytest.mark.usefixtures("drawn")


def test_the_answer_and_the_figure_are_of_separated_events_with_most_models(out, drawn):
    for split, skills in {"event-cv": (0.3, 1.0), "mixed": (1.0, 0.3, 0.5), "event": (0.9,)}.items():
        for model, skill in zip("abc", skills, strict=False):
            store_cell(model, skill, split=split)
    page = rumorray.write_report(out)
    answer = "On separated events (event-cv split, prior history), b† scores highest on made. The top model is shown to"
    assert words(page).split("Summary\n")[2].startswith(answer)
    assert [name for name in drawn if name.startswith("leaderboard")] == [
        "leaderboard made, event-cv split, prior history"
    ]
    assert re.findall(r"<h3>made, ([\w-]+) split", page.read_text()) == ["event-cv", "mixed", "event"]
    assert re.search(r"mixed split: [^\n]*Events are not separated", words(page))


def test_every_split_has_a_line_of_meaning():
    assert set(_SPLITS) == set(SplitKind.__args__)


@pytest.mark.parametrize(("last_event", "said"), [("e9", "On separated events"), ("e0", "No result is known to be")])
def test_a_published_split_counts_as_separated_only_if_it_is(tmp_path, out, last_event, said):
    events = [f"e{number // 4}" for number in range(39)] + [last_event]
    posts = [
        {"id": f"p{n}", "event": event, "label": "ab"[n % 2], "split": "train" if n < 24 else "test"}
        for n, event in enumerate(events)
    ]
    store_dataset(corpus_of(*posts), "mine")
    run_here(write_job(tmp_path, datasets=["mine"], models=["majority", "random"]))
    assert said in words(rumorray.write_report(out))
    assert ("1 of 16 test posts are about events in training" in latex(out, "tables/results")) == (last_event == "e0")


def test_few_events_get_a_verdict_for_these_events_only(out):
    store_cell("a", 1.0, events=5)
    store_cell("b", 0.3, events=5)
    text = words(rumorray.write_report(out))
    assert "No model is shown to beat every other" in text
    assert "On these test events only, it beats every other model" in text
    assert [row[2] for row in shown(out, "leaderboard")] == ["on these events only", "best", "behind"]
    assert r"\textbf" not in latex(out, "tables/leaderboard")
    [row] = rumorray.compare("b", "a").to_dict("records")
    assert (row["verdict"], row["posts_verdict"]) == ("too few events", "a is better on these events only")
    assert row["posts_low"] < row["difference"] < row["posts_high"] < 0


def test_absent_labels_are_explained_wherever_their_macro_f1_goes(out):
    store_cell("a", 1.0, labels=("no", "yes", "maybe", "unsure"), present=2)
    rumorray.write_report(out)
    assert table(out, "leaderboard")[["macro_f1", "macro_f1_high"]].to_numpy().round(2).tolist() == [[0.5, 1.0]]
    for name in ("tables/results", "tables/leaderboard", "tables/classes", "figures/leaderboard"):
        assert re.search(
            r"no post labelled “maybe” or “unsure”.*cannot pass 50\.0.*50\.0 points are added", latex(out, name)
        )


def test_a_shortcut_is_in_the_summary_by_any_metric_and_leads_to_its_figure(tmp_path, out, drawn):
    day = 86_400_000
    posts = [
        {"id": f"p{n}", "event": f"e{n}", "label": "ab"[n % 2], "time": (n + 900 * (n % 2)) * day} for n in range(120)
    ]
    store_dataset(corpus_of(*posts), "dated")
    run_here(write_job(tmp_path, datasets=["dated"], models=["majority", "random"]))
    page = rumorray.write_report(out, metric="weighted_f1").read_text()
    summary = page[: page.index('id="leaderboards"')]
    [anchor] = set(re.findall(r'only the date reaches 100\.0% accuracy[^<]*<a href="#([\w-]+)"', summary))
    assert f'<article id="{anchor}">\n<h3>dated, event split</h3>' in page
    earlier, _, later, _ = (line.get_xdata() for line in drawn["dates dated"][0].lines)
    assert (len(earlier), len(later), max(earlier) < min(later)) == (60, 60, True)
    assert "`" not in page


@pytest.mark.parametrize(
    ("stored", "advice"),
    [
        ("Drop them. `duplicates` in the JSON lists them.", "Drop them. The `duplicates` table lists them."),
        ("Read those under `suspects` in the JSON.", "Read those in the `suspects` table."),
    ],
)
def test_an_audit_from_the_release_cites_no_json(stored, advice):
    assert Finding(check="", severity="low", weight=0, title="", evidence="", advice=stored).advice == advice


def test_a_score_can_be_traced_to_its_machine(out):
    store_cell("a", 0.9, hardware="laptop")
    store_cell("b", 0.5, hardware="server", job="big")
    assert "Computed on machine 1 (a) and machine 2 (b)." in words(rumorray.write_report(out))
    assert [row[:2] for row in shown(out, "machines")[1:]] == [["1", "laptop"], ["2", "server"]]
    assert [row[1:4] for row in shown(out, "origins")[1:]] == [["a", "1", "made"], ["b", "2", "big"]]
