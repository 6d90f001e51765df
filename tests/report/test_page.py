import json
import re
import shutil
import subprocess
from datetime import UTC, datetime

import pytest

import rumorray
from tests.helpers import command, run_here, write_job
from tests.report.reading import table
from tests.report.stores import store_cell, store_failure

AWKWARD = r"=<img src=x>$\q$&_%[b]éð твит😀"
SECTIONS = [
    "Summary",
    "Leaderboards",
    "Mixed against separated events",
    "Batch against prior history",
    "Early detection",
    "Transfer",
    "Claim detection",
    "Sensitivity",
    "Training",
    "Audits",
    "Nightly runs",
    "Provenance",
]
# For each table: whether it has columns out of view, and whether the cue takes up room above it.
CUES = """[...document.querySelectorAll('.scroll')].map(box => [
    box.scrollWidth > box.clientWidth + 1,
    box.querySelector('table').getBoundingClientRect().top != box.getBoundingClientRect().top])"""


@pytest.mark.parametrize(
    ("skills", "options", "standings"),
    [
        ((0.95, 0.6, 0.3), {}, ["best", "behind", "behind"]),
        ((0.9, 0.9, 0.3), {}, ["contender", "contender", "behind"]),
        ((1.0, 0.0), {"events": 5}, ["contender", "contender"]),
        ((1.0, 0.0), {"seeds": 1}, ["contender", "contender"]),
        ((1.0,), {}, ["contender"]),
    ],
)
def test_a_model_is_best_only_where_the_evidence_says_so(out, drawn, skills, options, standings):
    for number, skill in enumerate(skills):
        store_cell(f"model-{number}", skill, **options)
    page = rumorray.write_report(out).read_text()
    assert table(out, "leaderboard")["standing"].tolist() == standings
    latex = (out / "tables/leaderboard-made-event-split-prior-history.tex").read_text()
    assert (' bold"' in page) == (r"\textbf" in latex) == ("best" in standings)
    assert ("too few test events" in latex) == ("events" in options)


def test_the_overview_sets_datasets_side_by_side_and_the_best_in_bold(out, drawn):
    for dataset, skills in {"clear": (0.0, 1.0), "close": (1.0, 1.0)}.items():
        for model, skill in zip("ab", skills, strict=True):
            store_cell(model, skill, dataset)
    rumorray.write_report(out)
    latex = (out / "tables/overview-clear-event-split-prior-history.tex").read_text()
    assert r"\multicolumn{1}{c}{clear} & \multicolumn{1}{c}{close}" in latex
    assert (latex.count(r"\textbf"), latex.count(r"b\dag{} & \textbf{100.0 [")) == (1, 1)


def test_a_jobs_report_has_its_scores_the_published_ones_and_the_strongest_probe(tmp_path, out, drawn):
    scores = {"accuracy": {"random": {"demo": 25}, "winner": {"demo": 77}, "bert": {"demo": 50}}}
    reported = [{"source": "A paper", "split": "event", "history": "prior", "scores": scores}]
    job = write_job(tmp_path, models=["majority", "random"], seeds=2, reported=reported)
    run_here(job)
    store_cell("other", 0.5)
    page = rumorray.write_report(out, job, models=["random"]).read_text()
    ours, winner, probe = table(out, "leaderboard").to_dict("records")
    assert ours["low"] < ours["accuracy"] < ours["high"]
    assert ours["accuracy"] == pytest.approx(rumorray.results(job)["accuracy"][1])
    assert (ours["paper_accuracy"], winner["model"], winner["paper_accuracy"]) == (0.25, "winner", 0.77)
    assert probe["score"] == pytest.approx(rumorray.audit("demo", split="event").probes["accuracy"].max())
    assert "Published figures: A paper" in page
    assert [title for title in SECTIONS if f"<h2>{title}" in page] == [
        "Summary",
        "Leaderboards",
        "Audits",
        "Provenance",
    ]
    assert "†" not in page


def test_stale_failed_and_unpaired_results_are_shown_as_such(out, drawn):
    store_cell("newer", 0.5)
    store_cell("older", 0.9, events=30)
    store_failure("crashed", "Out of memory")
    page = rumorray.write_report(out).read_text()
    assert "older†" in page
    assert table(out, "leaderboard")["standing"].tolist() == ["contender", "other data"]
    assert table(out, "failures")["error"].tolist() == ["Out of memory"]


def test_a_store_of_failures_alone_still_has_a_report(out):
    store_failure("crashed", "Out of memory")
    assert "Out of memory" in rumorray.write_report(out).read_text()


def test_each_night_keeps_its_own_score_and_says_what_changed(out, drawn):
    for day, skill, hardware in [(1, 1.0, "one"), (2, 1.0, "one"), (3, 0.0, "another")]:
        night = {"run_id": f"2027010{day}", "finished": datetime(2027, 1, day, tzinfo=UTC), "hardware": hardware}
        store_cell("a", skill, job="nightly", **night)
    rumorray.write_report(out)
    assert table(out, "nightly")["score"].tolist() == [1, 1, 0]
    assert (out / "tables/nightly-made-event-split-prior-history.md").read_text().splitlines()[2:4] == [
        "| 2027-01-03 00:00 | 0.0 | hardware |",
        "| 2027-01-02 00:00 | 100.0 |  |",
    ]


def test_writing_again_removes_the_old_reports_files_and_none_of_the_users(out):
    store_cell("a", 0.5, "first.set")
    store_cell("a", 0.5, "first-set")
    store_cell("b", 0.5, "second")
    rumorray.write_report(out, models=["a"])
    assert len(list(out.glob("figures/leaderboard-first-set*.pdf"))) == 2
    (out / "figures/mine.pdf").write_text("mine")
    rumorray.write_report(out, models=["b"])
    assert not list(out.rglob("*first*"))
    assert (out / "figures/mine.pdf").read_text() == "mine"


def test_the_command_never_replaces_another_page(tmp_path):
    (tmp_path / "index.html").write_text("<p>My site")
    done = command("report", "--out", tmp_path)
    assert (done.returncode, (tmp_path / "index.html").read_text()) == (2, "<p>My site")
    assert "did not write it" in done.stderr


@pytest.fixture
def full_report(tmp_path, out):
    """Every section, with names that mean something in HTML, LaTeX, matplotlib and spreadsheets."""
    run_here(write_job(tmp_path))
    awkward = {"labels": (AWKWARD, "yes"), "event": AWKWARD}
    for axes in ({}, {"split": "mixed"}, {"history": "batch"}, {"deadline": "10%"}, {"deadline": "60min"}):
        store_cell(AWKWARD, 0.9, **awkward, **axes)
    store_cell("plain", 0.5, **awkward, curves=json.dumps([[{"epoch": 1, "loss": 0.5, "dev_score": 0.5}]]))
    store_cell(
        "plain", 0.5, "few", split="event-loo", events=3, labels=("no", "yes", AWKWARD), present=2, event=AWKWARD
    )
    for value in (AWKWARD, "short"):
        store_cell(f"plain@prompt={value}", 0.5, **awkward)
    store_cell("plain", 0.5, test_dataset="other")
    store_cell("plain", 0.8, "ct22-1a-en", split="published", event=None, positive="yes", metric="f1")
    for day in (1, 2):
        night = {"job": "nightly", "run_id": str(day), "finished": datetime(2027, 1, day, tzinfo=UTC)}
        store_cell(AWKWARD, 0.9, **awkward, **night)
    store_failure("crashed", AWKWARD)
    rumorray.write_report(out)
    return out


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_works_alone_and_offline_at_laptop_and_phone_width(full_report, tmp_path):
    from playwright.sync_api import sync_playwright

    alone, requests, errors = shutil.copy(full_report / "index.html", tmp_path), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(f"file://{alone}")
        assert page.locator("h2").all_inner_texts() == page.locator("nav a").all_inner_texts() == SECTIONS
        page.locator("summary").first.click()
        assert page.locator("details table").first.is_visible()
        page.get_by_role("link", name="See the table").first.click()
        assert page.locator("#audits details :target table").is_visible()
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        for width in (1366, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            hidden, cued = zip(*page.evaluate(CUES), strict=True)
            assert (cued, all(hidden)) == (hidden, False)
        assert any(hidden)
        standing = page.locator("#leaderboards th", has_text="standing").first.bounding_box()
        assert standing["x"] + standing["width"] <= 375
        assert page.evaluate(
            "[...document.querySelectorAll('a[href^=\"#\"]')].every(a => document.getElementById(a.hash.slice(1)))"
        )
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 1000 && image.alt)")
        assert page.locator("article:not(:has(figure, p)), tbody:not(:has(td))").count() == 0
        assert AWKWARD in page.locator("td").all_inner_texts()
        links = page.eval_on_selector_all(".files a", "links => links.map(link => link.getAttribute('href'))")
    assert ([url for url in requests if not url.startswith("data:")], errors) == ([f"file://{alone}"], [])
    assert sorted(links) == sorted(file.relative_to(full_report).as_posix() for file in full_report.glob("[!.]*/[!.]*"))
    assert table(full_report, "classes-made-event-split-prior")["label"][0] == f"'{AWKWARD}"
    assert table(full_report, "probabilities-ct22")["average precision"][0] > 0.6


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_every_table_and_figure_compiles_into_a_paper(full_report):
    lines = [rf"\input{{{file.relative_to(full_report)}}}\clearpage" for file in full_report.glob("[!.]*/*.tex")]
    preamble = (
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\graphicspath{{figures/}}\begin{document}"
    )
    (full_report / "paper.tex").write_text("\n".join([preamble, *lines, r"\end{document}"]))
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=full_report, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.search(rb"Overfull \\hbox|multiply defined|Float too large", done.stdout)
    assert len(re.findall(rb"<\./figures/", done.stdout.replace(b"\n", b""))) == len(
        list(full_report.glob("figures/*.pdf"))
    )
