import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorray.data.nearest import nearest
from rumorray.data.same_claim import same_claim_groups
from rumorray.data.schema import STRING
from rumorray.data.similar import duplicate_groups

VACCINE = "Health officials in Norway confirmed today that the new vaccine {} people in care homes this winter"
JOBS = "The number of people out of work across the whole country {} last month, the labour office said today"
ARABIC = "وزارة الصحة تعلن إصابة {} شخصا بالفيروس في المستشفى الكبير يوم أمس حسب البيان الرسمي"
CHINESE = "卫生部门今天确认这种新疫苗在养老院{}名老人的死亡"


def groups(*texts):
    return same_claim_groups(pa.array(texts, STRING)).tolist()


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        (VACCINE, "has killed 23", "has NOT killed 23"),
        (VACCINE, "has killed 23", "hasn't killed 23"),
        (VACCINE, "has killed 23", "has killed 900"),
        (VACCINE, "has killed two", "has killed nine"),
        (VACCINE, "saved, not killed,", "killed, not saved,"),
        (JOBS, "rose by 244,000", "fell by 34,000"),
        (JOBS, "rose by 5%", "fell by 5%"),
        (JOBS, "changed by 2.5%", "changed by 25%"),
        (JOBS, "changed by 3%", "changed by -3%"),
        (JOBS, "went from 5 to 10", "went from 10 to 5"),
        (ARABIC, "٢٣", "٩٠٠"),
        (ARABIC, "23", "ليس 23"),
        (CHINESE, "造成23", "没造成23"),
        (CHINESE, "造成23", "造成90"),
    ],
)
def test_other_figures_or_a_denial_keep_near_duplicates_apart(text, one, other):
    first, second = text.format(one), text.format(other)
    assert duplicate_groups(pa.array([first, second])).tolist() == [0, 0]
    assert groups(first, second, f"RT @news24: {first} https://t.co/a1b2") == [0, 1, 0]


@pytest.mark.parametrize(
    "texts",
    [
        ("La vacunación causó más daños, según él", "LA VACUNACION CAUSO MAS DANOS, SEGUN EL"),
        ("وزارة الصحة: إصابة ٢٣ في المستشفى", "وزاره الصحّـــه: اصابه 23 فى المستشفي"),
        (JOBS.format("rose by 244,000"), JOBS.format("rose by 244000"), JOBS.format("rose by 244.000")),
        (VACCINE.format("didn't kill"), VACCINE.format("didn\u2019t kill") + " #COVID19"),
    ],
)
def test_spelling_does_not(texts):
    assert set(groups(*texts)) == {0}


@given(st.lists(st.none() | st.text("aé1 ٢,", max_size=6) | st.text(max_size=8)))
def test_groups_are_numbered_without_a_gap_and_hold_equal_texts(texts):
    found = groups(*texts)
    assert set(found) == set(range(len(set(found))))
    assert all(found[place] == found[texts.index(text)] for place, text in enumerate(texts) if text is not None)
    assert len(found) == len(texts)


def test_the_nearest_texts_share_rare_words():
    known = pa.array(["the mill is open", "the old mill burned down", "the vote is today", "the end"], STRING)
    assert nearest(pa.array(["the old MILL burned", "zebra"], STRING), known, 2, 0.1) == [[1, 0], []]
