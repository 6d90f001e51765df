import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rumorray
from rumorray import UserError
from rumorray.detector import occlusion
from tests.detector.desks import CUES, QUICK, fill_in, posts, sheet

pytestmark = pytest.mark.usefixtures("here")

ARABIC = "RT @news: وزارة الصحة تعلن إصابة 23 شخصا!"
AWKWARD = [
    '=HYPERLINK("http://a.example","x")',
    "<script>document.title = 1</script> <b>poison</b> &amp;",
    "<r><t>rich</t></r>",
    "{=1+1}",
    "+31 6 123 _x0041_\nsecond line",
    "0012",
    ARABIC,
]


@pytest.fixture
def awkward():
    links = ["javascript:alert(1)", "https://a.example/1?a=1&b=2", 'https://a.example/"><b>', *[None] * 4]
    ids = ["=A1", "007", "1e5", "1370410123456789012", "-a", "true", "x y"]
    return pd.DataFrame({"id": ids, "text": AWKWARD, "url": links, "time": "2024-01-31 14:05", "label": "yes"})


@pytest.fixture
def detector(claims_model):
    return rumorray.load(claims_model)


def test_a_workbook_holds_text_as_text_and_offers_the_labels(claims_model, awkward):
    rumorray.predict(claims_model, awkward.assign(file="a"), "q.xlsx", keep=["label", "file"], explain=True)
    queue = sheet("q.xlsx")
    assert list(queue)[:7] == ["rank", "text", "verdict", "link", "time", "priority", "duplicates"]
    assert (list(queue["rank"]), set(queue["verdict"]), queue["id"][0]) == (list(range(1, 8)), {""}, "007")
    assert queue["priority"].is_monotonic_decreasing
    found = queue.set_index("id").loc[awkward["id"]]
    assert [text.strip() for text in found["text"]] == AWKWARD
    assert list(found["link"][:4]) == ["", awkward["url"][1], "", "https://x.com/i/status/1370410123456789012"]
    assert (set(found["time"]), set(found["input_label"])) == ({"2024-01-31 14:05:00"}, {"yes"})
    assert b"<f" not in zipfile.ZipFile("q.xlsx").read("xl/worksheets/sheet1.xml").replace(b"<formula1", b"")
    book = openpyxl.load_workbook("q.xlsx")
    [rule] = book["queue"].data_validations.dataValidation
    offered = [cell.value for [cell] in book["labels"][rule.formula1.partition("!")[2]]]
    assert (str(rule.sqref), offered) == ("C2:C8", ["no", "yes"])
    assert [cell.value for cell in book["queue"]["B"] if cell.alignment.readingOrder == 2] == [ARABIC]


def test_per_fills_every_top_evenly_with_each_values_best(detector, monkeypatch):
    monkeypatch.setattr("rumorray.detector.feed.PIECE_ROWS", 50)
    feed = posts(300, 1).assign(desk=["North", "north "] * 150)
    feed["lang"] = np.where(feed["label"] == "yes", "nl", np.resize(["en", "en-GB", "ar"], 300))
    feed.loc[:1, "lang"] = "bg"
    every = detector.predict(feed, keep=["lang"]).assign(lang=feed["lang"].str[:2])
    assert set(detector.predict(feed, top=20, keep=["lang"])["lang"]) <= {"nl", "bg"}
    queue = detector.predict(feed, top=20, per="lang")
    assert queue["lang"].value_counts().to_dict() == {"nl": 6, "en": 6, "ar": 6, "bg": 2}
    assert queue["lang"][:4].nunique() == 4
    assert list(queue["id"][queue["lang"] == "ar"]) == list(every[every["lang"] == "ar"].nlargest(6, "p_yes")["id"])
    assert list(detector.predict(feed, top=20, per="desk")["id"]) == list(every.nlargest(20, "p_yes")["id"])


def test_per_lang_detects_languages_and_gives_no_share_to_a_stray_one(detector):
    texts = ["the minister says that the new law is poison for all", "de minister zegt dat de nieuwe wet goed is voor"]
    feed = pd.DataFrame({"text": [*texts * 40, "il ministro dice che la nuova legge è buona per tutti"]})
    assert detector.predict(feed, top=6, per="lang")["lang"].value_counts().to_dict() == {"en": 3, "nl": 3}


def test_a_groups_other_posts_can_be_read(claims_model):
    claim = "officials confirmed today that the poison vaccine has {} people in care homes this winter"
    texts = [
        claim.format("killed 23"),
        f"RT @a: {claim.format('killed 23')}",
        *map(claim.format, ("NOT killed 23", "killed 900")),
    ]
    feed = pd.DataFrame({"id": list("abcd"), "text": texts})
    for name in ("q.xlsx", "q.csv"):
        tally = rumorray.predict(claims_model, feed, name, group_duplicates=True, top=9)
    queue, [copy] = sheet("q.xlsx").set_index("id"), sheet("q.xlsx", "duplicates").to_dict("records")
    leader = "a" if copy["id"] == "b" else "b"
    assert queue["duplicates"].to_dict() == {leader: 1, "c": 0, "d": 0}
    assert (copy["rank"], copy["text"]) == (queue["rank"][leader], texts["ab".index(copy["id"])])
    assert pd.read_csv("q.csv")["duplicate_texts"].dropna().tolist() == [copy["text"]]
    assert (tally.written, tally.grouped) == (3, 1)


@pytest.mark.parametrize("per", [None, "lang"])
def test_a_flood_of_copies_does_not_shorten_the_queue(detector, monkeypatch, per):
    feed = posts(200, 1).assign(lang=["en", "nl"] * 100)
    feed = pd.concat([feed, pd.DataFrame({"id": range(300), "text": " ".join(CUES), "lang": "en"})])
    expected = detector.predict(feed, top=10, group_duplicates=True, per=per)
    monkeypatch.setattr("rumorray.detector.selection.NEAR_THE_TOP", 1)
    pd.testing.assert_frame_equal(detector.predict(feed, top=10, group_duplicates=True, per=per), expected)
    assert (len(expected), expected["duplicates"][0]) == (10, 299)


def test_earlier_queues_stay_out_and_a_feed_keeps_its_queue(claims_model, caplog):
    def queue(feed, **options):
        rumorray.predict(claims_model, feed, "q.csv", top=10, seen="seen", **options)
        return pd.read_csv("q.csv")

    caplog.set_level("INFO")
    monday = posts(100, 1)
    first = queue(monday)
    copies = pd.DataFrame({"id": range(10), "text": "RT @a: " + first["text"].str.upper() + " https://t.co/x"})
    # Each day's feed numbers its posts anew.
    tuesday = pd.concat([posts(100, 2), copies, pd.DataFrame({"id": ["more"], "text": [" ".join([*CUES, "900"])]})])
    second = queue(tuesday)
    assert list(second["id"]) == list(
        rumorray.load(claims_model).predict(tuesday[~tuesday["id"].isin(range(10))], top=10)["id"]
    )
    assert "that earlier queues had, and wrote 10 rows" in caplog.text
    pd.testing.assert_frame_equal(queue(tuesday), second)
    pd.testing.assert_frame_equal(queue(monday), first)
    assert queue(copies).empty
    [earliest, _] = sorted(Path("seen").iterdir())
    earliest.write_text("spoilt")
    with pytest.raises(UserError, match=f"{earliest.name} cannot be read"):
        queue(tuesday)


def test_a_queue_that_was_not_written_is_not_remembered(claims_model):
    Path("q.xlsx").write_text("mine")
    with pytest.raises(UserError, match="--overwrite"):
        rumorray.predict(claims_model, posts(9), "q.xlsx", seen="seen")
    assert not Path("seen").exists()


@pytest.mark.parametrize("name", ["q.xlsx", "q.html", "q.csv"])
def test_an_empty_feed_does_not_replace_a_queue(claims_model, name):
    assert rumorray.predict(claims_model, posts(0), name, top=5, explain=True).written == 0
    assert rumorray.predict(claims_model, posts(20), name, top=5).written == 5
    before = Path(name).read_bytes()
    with pytest.raises(UserError, match="has no posts"):
        rumorray.predict(claims_model, posts(0), name, top=5)
    assert Path(name).read_bytes() == before


def test_reasons_name_the_cue_and_the_most_similar_labelled_post(detector, claims_model, monkeypatch):
    monkeypatch.setenv("RUMORRAY_HOME", str(claims_model.with_name("home")))
    known = posts(400).query("label == 'yes'")["text"].iloc[0]
    queue = detector.predict(
        pd.concat([posts(60, 1), pd.DataFrame({"text": [f"{known} again"]})]), threshold=0.5, explain=True
    )
    queue = queue[queue["text"].str.contains("|".join(CUES))]
    assert len(queue) > 10
    for text, phrases in zip(queue["text"], queue["phrases"].str.split("\n"), strict=True):
        assert set(CUES) & set(phrases[0].split())
        assert all(phrase in text for phrase in phrases)
    assert queue.set_index("text")["similar"][f"{known} again"].splitlines()[0] == f"[yes] {known}"


@given(st.text("ab 老\n", max_size=300))
def test_the_phrases_that_are_tried_cover_the_text_and_are_few(text):
    spans = occlusion.phrases(text)
    assert {at for start, end in spans for at in range(start, end)} >= {
        at for at, each in enumerate(text) if each.strip()
    }
    assert len(spans) <= 32


def threads(count, seed):
    """The cue is in the second of three replies."""
    sources = posts(count, seed, f"t{seed}-")
    replies = [
        pd.DataFrame({"id": sources["id"] + f"-{number}", "parent_id": sources["id"], "text": texts})
        for number, texts in enumerate(["nice one", sources["text"], "so true"])
    ]
    return pd.concat([sources.assign(text=[f"look at photo {seed}-{n}" for n in range(count)]), *replies])


def test_a_threads_telling_reply_is_named_and_its_replies_come_with_its_verdict():
    rumorray.import_dataset(threads(150, 0), "talk")
    rumorray.train("talk", "rumor-best", out="model", settings=QUICK)
    rumorray.predict("model", threads(30, 1), "q.xlsx", top=4, explain=True)
    queue = sheet("q.xlsx")
    assert all(set(CUES) & set(lines[0].split()) for lines in queue["replies"].str.split("\n"))
    fill_in("q.xlsx", {queue["id"][1]: "no"})
    assert "Added: 1 thread (no 1) and 3 replies" in rumorray.import_dataset("q.xlsx", "talk", append=True).summary


def test_uncertain_picks_lie_near_the_threshold_and_differ(detector):
    feed = posts(300, 1)
    feed["text"] = [
        text + " weather" * (number % 7) + " poison" * (number % 2) for number, text in enumerate(feed["text"])
    ]
    gaps = (detector.predict(feed).set_index("id")["p_yes"] - detector.manifest.threshold).abs()
    doubtful = feed.set_index("id")["text"][gaps.idxmin()]
    retold = pd.DataFrame({"id": range(20), "text": [f"{doubtful} {number}" for number in range(20)]})
    both = pd.concat([feed, retold])
    nearest = (detector.predict(both).set_index("id")["p_yes"] - detector.manifest.threshold).abs().nsmallest(8)
    assert nearest.index.str.isdigit().sum() > 4
    picks = detector.predict(both, top=8, order="uncertain")
    assert picks["text"].str.startswith(doubtful).sum() == 1
    assert (picks["p_yes"] - detector.manifest.threshold).abs().max() < gaps.quantile(0.3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": "uncertain"}, "needs --top"),
        ({"order": "uncertian"}, "Did you mean 'uncertain'"),
        ({"per": "publisher"}, "no column 'publisher'"),
        ({"per": "desk"}, "no column 'desk'"),
        ({"seen": __file__}, "is a file"),
        ({"seen": "seen", "format": "checkthat"}, "no --keep or review options"),
    ],
)
def test_a_mistaken_option_is_named(claims_model, options, message):
    with pytest.raises(UserError, match=message):
        rumorray.predict(claims_model, posts(5), "q.xlsx", **options)
    assert not list(Path().iterdir())


def test_a_queue_is_scored_by_its_precision_and_recall(claims_model):
    feed = posts(200, 1).assign(lang=["en", "nl"] * 100)
    feed.loc[::5, "label"] = "no"
    for name in ("q.csv", "q.xlsx"):
        rumorray.predict(claims_model, feed, name, top=60)
        hits, claims = (
            feed.set_index("id")["label"][pd.read_csv("q.csv")["id"]] == "yes",
            (feed["label"] == "yes").sum(),
        )
        scores = rumorray.score(feed, name, positive="yes").set_index("metric")
        expected = {
            "precision_at_50": hits[:50].mean(),
            "precision_at_60": hits.mean(),
            "recall_at_60": hits.sum() / claims,
        }
        assert scores["score"].to_dict() == pytest.approx(expected)
        assert list(scores["majority"]) == pytest.approx([claims / 200, claims / 200, 0.3])
        assert scores["score_en"]["precision_at_60"] == hits[hits.index.isin(feed["id"][::2])].mean()
    fill_in("q.xlsx", dict(zip(hits.index, ["yes", "no", "no", "no"], strict=False)))
    assert rumorray.score("q.xlsx", "q.xlsx")[["metric", "score"]].to_numpy().tolist() == [["precision_at_4", 0.25]]
    with pytest.raises(UserError, match="Missing from the predictions"):
        rumorray.score(feed, rumorray.load(claims_model).predict(feed)[:60])


@pytest.mark.slow
def test_workers_give_the_same_reasons(claims_model):
    for name, workers in (("one.csv", None), ("two.csv", 2)):
        rumorray.predict(claims_model, posts(40, 1), name, top=5, explain=True, workers=workers)
    pd.testing.assert_frame_equal(pd.read_csv("one.csv"), pd.read_csv("two.csv"), atol=1e-5)


@pytest.mark.slow
def test_one_story_is_marked_across_languages(detector):
    texts = [
        "The old mill by the river burned down last night",
        "The price of bread will double next year, the minister says",
        "De oude molen bij de rivier is gisteravond afgebrand",
        "El viejo molino junto al río se quemó anoche",
    ]
    try:
        queue = detector.predict(pd.DataFrame({"id": list("abcd"), "text": texts}), top=4, stories=True)
    except rumorray.errors.UnavailableError:
        pytest.skip("the multilingual encoder is not downloaded")
    others = {post.id: {queue["id"][int(rank) - 1] for rank in post.same_story.split()} for post in queue.itertuples()}
    assert others == {"a": {"c", "d"}, "b": set(), "c": {"a", "d"}, "d": {"a", "c"}}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_shows_text_as_text(claims_model, awkward):
    from playwright.sync_api import sync_playwright

    feed = pd.concat([awkward, pd.DataFrame({"id": ["copy"], "text": [ARABIC + "!"]})])
    rumorray.predict(claims_model, feed, "q.html", explain=True, group_duplicates=True)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page(
            offline=True
        )
        page.set_viewport_size({"width": 375, "height": 800})
        page.goto(Path("q.html").resolve().as_uri())
        assert sorted(page.locator(".post").all_inner_texts()) == sorted(AWKWARD)
        assert page.locator("script, .post :not(mark)").count() == 0
        assert "poison" in page.locator(".post mark").first.inner_text()
        assert page.locator(".post:dir(rtl)").all_inner_texts() == [ARABIC]
        links = page.eval_on_selector_all("a", "links => links.map(link => link.href)")
        assert sorted(links) == [awkward["url"][1], "https://x.com/i/status/1370410123456789012"]
        page.locator(".duplicates summary").click()
        assert page.locator(".duplicates .prose").inner_text() == ARABIC + "!"
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


# Picks the first and the second label of the drop-down in turn, for all rows but the last, and saves.
FILL_IN = """<script:module xmlns:script="http://openoffice.org/2000/script"
  script:name="Module1" script:language="StarBasic">
Sub FillIn(url)
  Dim hidden(0) As New com.sun.star.beans.PropertyValue
  hidden(0).Name = "Hidden" : hidden(0).Value = True
  book = StarDesktop.loadComponentFromURL(url, "_blank", 0, hidden())
  For row = 1 To 6
    cell = book.Sheets.getByName("queue").getCellByPosition(2, row)
    offered = book.Sheets.getByName("labels").getCellRangeByName(Split(cell.Validation.Formula1, ".")(1))
    cell.String = offered.getCellByPosition(0, row Mod 2).String
  Next
  book.store()
  book.close(True)
End Sub
</script:module>"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not on PATH")
def test_a_workbook_that_libreoffice_filled_in_is_appended(claims_model, awkward, tmp_path):
    rumorray.predict(claims_model, awkward, "q.xlsx", explain=True, group_duplicates=True)
    queue = sheet("q.xlsx")
    office = ["soffice", "--headless", f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"]
    subprocess.run([*office, "--terminate_after_init"], check=True, timeout=120)
    Path("office/user/basic/Standard/Module1.xba").write_text(FILL_IN)
    subprocess.run(
        [*office, f'macro:///Standard.Module1.FillIn("{(tmp_path / "q.xlsx").as_uri()}")'], check=True, timeout=120
    )
    assert b"LibreOffice" in zipfile.ZipFile("q.xlsx").read("docProps/app.xml")
    rumorray.import_dataset("q.xlsx", "desk", append=True)
    stored = rumorray.export_dataset("desk")
    assert (list(stored["id"]), list(stored["label"])) == (list(queue["id"][:6]), ["yes", "no"] * 3)
    assert list(stored["text"]) == list(awkward.set_index("id")["text"][stored["id"]])
    assert set(stored["time"]) == {pd.Timestamp("2024-01-31 14:05", tz="UTC")}
