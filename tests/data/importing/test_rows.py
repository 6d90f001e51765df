"""Tables as people really save them, through the reader that import and `predict` share."""

import csv
import gzip
import io
import json
import zipfile
from datetime import UTC, datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rumorray
from rumorray.data.importing import cells, formats, text
from rumorray.data.importing.layout import Layout
from rumorray.data.importing.rows import Rows
from rumorray.data.schema import only_posts
from rumorray.errors import UserError

CLEAN = 'id,text,label,parent_id\n1,"fire, at the ""mill""",true,\n2,"two\nlines",,1\n3,NA,false,\n4,null,false,\n'
POSTS = [
    {"id": "1", "kind": "source", "text": 'fire, at the "mill"', "label": "true"},
    {"id": "2", "parent_id": "1", "kind": "reply", "text": "two\nlines"},
    {"id": "3", "kind": "source", "text": "NA", "label": "false"},
    {"id": "4", "kind": "source", "text": "null", "label": "false"},
]
FRAME = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values=[""])


@pytest.fixture
def file(tmp_path):
    def write(content, name="posts.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def read(source, layout):
    left_out = []
    table = pa.concat_tables(Rows(source, layout, left_out.extend))
    return table, {reject.row: reject.reason for reject in left_out}


def posts(source, **layout):
    found = only_posts(read(source, Layout(**layout))[0]).to_pylist()
    return [{name: value for name, value in row.items() if value is not None} for row in found]


def column(name, source, **layout):
    return [post.get(name) for post in posts(source, **layout)]


def rejects(source, **layout):
    return read(source, Layout(**layout))[1]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
        FRAME.to_csv(index=False, sep="\t"),
        FRAME.to_csv(sep="|", quoting=csv.QUOTE_ALL),
        "Posts, March\n\n" + CLEAN.replace("id,text,label,parent_id", " ID, Text ,LABEL,Parent ID"),
        CLEAN.replace("3,NA,false,\n", "\n,,,\n  \n3, NA ,FALSE \n").replace("true,", "True,,,") + "\n\n",
        CLEAN.replace("3,NA", "id,text,label,parent_id\n3,NA").replace("false,\n", "false,NA\n"),
    ],
    ids=["clean", "windows", "old mac", "semicolons", "tabs", "pipes", "title", "untidy", "joined"],
)
def test_delimited_files(file, content):
    assert (posts(file(content)), rejects(file(content))) == (POSTS, {})


def test_every_other_format(file, tmp_path):
    FRAME.to_parquet(tmp_path / "posts.parquet")
    FRAME.to_excel(tmp_path / "posts.xlsx", startrow=2, startcol=1, index=False)
    for source in (
        FRAME,
        FRAME.set_index("id"),
        FRAME.astype({"label": "category", "id": object}),
        tmp_path / "posts.parquet",
        tmp_path / "posts.xlsx",
        file(FRAME.to_json(orient="records", lines=True), "posts.jsonl"),
        file(FRAME.to_json(orient="records", indent=2), "posts.json"),
        file(FRAME.to_json(orient="records"), "line.json"),
        file(gzip.compress(CLEAN.encode()), "posts.csv.gz"),
    ):
        assert posts(source) == POSTS


@given(
    st.lists(st.lists(st.text('a ",;\t\r\né', max_size=5), min_size=2, max_size=2), max_size=12),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL, None]),
)
def test_rows_are_the_same_in_blocks_of_any_size(tmp_path_factory, rows, mark, quoting):
    path = tmp_path_factory.mktemp("csv") / "posts.csv"
    with path.open("w", newline="", encoding="utf-8") as written:
        if quoting is None:
            written.writelines(mark.join(row) + "\n" for row in [["text", "b"], *rows])
        else:
            csv.writer(written, delimiter=mark, quoting=quoting).writerows([["text", "b"], *rows])

    def numbered():
        blocks = formats.read_cells(path, Layout())
        found = [zip(each.rows, *(column.to_pylist() for column in each.columns), strict=True) for each in blocks]
        return [row for block in found for row in block]

    whole = numbered()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_CHARACTERS", 7)
        assert numbered() == whole
        patch.setattr(cells, "BLOCK_ROWS", 3)
        assert quoting is None or numbered() == whole
    if quoting == csv.QUOTE_ALL:
        assert whole == [(number, *row) for number, row in enumerate(rows, start=2) if "".join(row).strip()]


def test_stray_quotation_marks_swallow_no_rows(file):
    texts = ['"Open only', "plain", 'closed only"', '"Quoted" he said', '"never closed']
    unquoted = "id\ttext\n" + "".join(f"{number}\t{text}\n" for number, text in enumerate(texts))
    assert column("text", file(unquoted, "posts.tsv")) == texts
    assert column("text", file('id,text\n1,"Open\n2,b\n3,"c, d"\n')) == ['"Open', "b", "c, d"]


def test_a_table_of_one_column_keeps_its_commas_and_gets_ids(file):
    found = posts(file("text\nfire, they say\ntext\nfire, they say\n"))
    assert [post["text"] for post in found] == ["fire, they say", "text", "fire, they say"]
    assert len({post["id"] for post in found}) == 3
    assert column("id", file("Title\n\ntext\n\nfire, they say\n")) == [found[0]["id"]]
    assert column("id", file("text\nanother\n")) != [found[0]["id"]]


def test_bad_rows_are_rejected_by_number_and_the_rest_are_read(file):
    lines = ["Title", "id,text,time,kind", "1,good,,", "2,a,b,c,d", "3,x,soon,", "4,,,", "5,broken", "here,,"]
    source = file("\n".join([*lines, "6,café,,", "7,x,,poem", "8,good,,"]))
    causes = {4: "5 cells", 5: "'soon'", 6: "no text", 7: "line break", 8: "line break", 10: "'poem'"}
    found = rejects(source)
    assert found.keys() == causes.keys()
    assert all(cause in found[row] for row, cause in causes.items())
    assert read(source, Layout())[0]["row"].to_pylist() == [3, 9, 11]


def test_bad_json_lines_are_rejected(file):
    source = file('{"text": "a"}\n\n{"text": \n7\n{"Text": "cut \\ud83d"}\n', "posts.jsonl")
    assert column("text", source) == ["a", "cut ?"]
    assert rejects(source) == {3: "is not a whole JSON object", 4: "is not a whole JSON object"}


def test_columns_saved_as_lists_are_not_one_post(file):
    with pytest.raises(UserError, match="text is a list that starts with 'a'"):
        posts(file('{"text": ["a", "b"], "label": ["x", "y"]}', "posts.json"))


@given(
    st.lists(st.text('a[]{},"\\\né', min_size=1, max_size=6).map("<{}>".format), min_size=1, max_size=6),
    st.integers(20, 50),
)
def test_a_json_list_is_the_same_in_chunks_of_any_size(tmp_path_factory, texts, size):
    path = tmp_path_factory.mktemp("json") / "posts.json"
    path.write_text(json.dumps([{"text": each} for each in texts], indent=1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_CHARACTERS", size)
        assert column("text", path) == texts


def test_limits(file, monkeypatch):
    monkeypatch.setattr("rumorray.data.importing.rows.MOST_TEXT_CHARACTERS", 5)
    assert "limit of 5" in rejects(file("text\nshort\nlonger\n"))[3]
    monkeypatch.setattr(text, "MOST_LINE_CHARACTERS", 9)
    with pytest.raises(UserError, match="line 2 is over the limit"):
        posts(file("text\n" + "x" * 10))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("id,tweet\n1,a\n", "a.csv", "no column 'text'. It has: 'id', 'tweet'.*--column text=NAME"),
        ('{"body": "a"}', "a.jsonl", "no column 'text'. It has: 'body'"),
        ("text,label,Text\n", "a.csv", "columns 1 and 3 are each named 'text'"),
        (CLEAN.encode("utf-16"), "a.csv", "not UTF-8"),
        ("", "a.csv", "is empty"),
        ('[\n{"text": "a"},\n', "a.json", "not valid JSON"),
        ('[{"text": "a"}, {"text": "b"}', "a.json", "cut off"),
        ("junk", "a.parquet", "cannot be read as a .parquet file"),
        ("junk", "a.xlsx", "cannot be read as a .xlsx file"),
        (gzip.compress(CLEAN.encode())[:-20], "a.csv.gz", "cannot be read as a .gz file"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.startswith("a.") else "",
)
def test_unreadable_files_are_named(file, content, name, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        posts(file(content, name))


@pytest.mark.parametrize(
    "spelt",
    [
        "2024-01-31T14:05:00Z",
        "2024-01-31 15:05:00+01:00",
        "2024-01-31 14:05",
        "2024-01-31 14:05:00.000000001",
        "2024-01-31 14:05:00 UTC",
        "2024/01/31 14:05",
        "31/01/2024 14:05",
        "1/31/24 2:05 PM",
        "31.01.2024, 14:05",
        "31 Jan 2024 14:05",
        "January 31, 2024 2:05 pm",
        "Wed Jan 31 14:05:00 +0000 2024",
        "Wed, 31 Jan 2024 14:05:00 GMT",
        "1706709900",
        "202401311405",
        "20240131140500",
        "2024-01-31 09:05:00 EST",
        "31.01.2024 15:05 CET",
        "2024-01-31 16:05 GMT+2",
        "Jan 31, 2024 19:35 UTC+5:30",
        "Wed Jan 31 2024 15:05:00 GMT+0100 (Central European Standard Time)",
        "1706709900000",
        "45322.586805555555",
    ],
)
def test_spellings_of_one_time(spelt):
    frame = pd.DataFrame({"text": "a", "time": [spelt, None, "2024-01-31T14:05:00Z"]})
    moment = datetime(2024, 1, 31, 14, 5, tzinfo=UTC)
    assert column("time", frame) == [moment, None, moment]


@pytest.mark.parametrize(
    "spelt",
    [
        "14:05",
        "March",
        "2024",
        "31/02/2024",
        "2024-31-01",
        "5 May",
        "12",
        "2024133114",
        "202413311405",
        "2024-01-31 14:05 CST",
        "2024-01-31 14:05 IST",
    ],
)
def test_a_partial_or_impossible_date_is_not_completed(spelt):
    frame = pd.DataFrame({"text": "a", "time": [spelt, "2024-02-03"]})
    assert list(rejects(frame)) == [1]
    assert column("time", frame) == [datetime(2024, 2, 3, tzinfo=UTC)]


def test_day_and_month_are_settled_by_the_column_or_the_user(file, monkeypatch):
    def months(*dates, **layout):
        return [time.month for time in column("time", file("text,time\na," + "\na,".join(dates) + "\n"), **layout)]

    with pytest.raises(UserError, match=r"posts.csv, row 3: the time '01/02/2024'.*--date-order"):
        months("03/03/2024", "01/02/2024")
    assert months("01/02/2024", date_order="mdy") == [1]
    assert months("01/02/2024", "13/03/2024") == [2, 3]
    monkeypatch.setattr(cells, "BLOCK_ROWS", 2)
    assert months("03/13/2024", "01/02/2024") == [3, 1]


@pytest.mark.parametrize(
    ("spelt", "decimal", "numbers"),
    [
        (["1,234", "1,234,567", "-2.5", "1e3", "n/a"], None, [1234, 1234567, -2.5, 1000, None]),
        (["1.234", "1.234,5", "1 234 567", "\u22122,5"], None, [1234, 1234.5, 1234567, -2.5]),
        (["1.234"], None, [1.234]),
        (["1,234"], "comma", [1.234]),
    ],
)
def test_numbers(spelt, decimal, numbers):
    frame = pd.DataFrame({"text": "a", "Likes": spelt})
    assert column("feature.likes", frame, features={"likes": "number"}, decimal=decimal) == numbers


def test_an_ambiguous_number_is_named():
    with pytest.raises(UserError, match=r"row 2: the likes '1,234'.*--decimal"):
        posts(pd.DataFrame({"text": "a", "likes": ["7", "1,234"]}), features={"likes": "number"})


@pytest.mark.parametrize(
    "ids", [["1.37041E+18", "1,37041E+18"], [1.37041e18, 1.37042e18], ["1370410000000010000", "1370410000000020000"]]
)
def test_rounded_ids_are_named_and_join_nothing(ids):
    frame = pd.DataFrame({"id": ids, "text": "a", "publisher": ids})
    reader = Rows(frame, Layout(), print)
    (table,) = reader
    assert [(each.split()[0], each[-1]) for each in reader.rounded] == [
        (name, row) for name in ("id", "publisher") for row in "12"
    ]
    assert table["post_id"].null_count == table["publisher"].null_count == 2
    with pytest.raises(UserError, match=r"row 1 .*rounded"):
        rumorray.import_dataset(frame.assign(parent_id=ids[::-1]), "mine")


def test_ids_stay_strings(file):
    ids = ["007", "1370410000000012345", "1370410000000010000", "12e3", "NA"]
    source = file("id,text\n" + "".join(f"{each},a\n" for each in ids))
    assert column("id", source) == ids
    assert column("post_id", source) == [None, *ids[1:3], None, None]
    assert column("id", file('{"id": 1370410000000012345, "text": "a"}', "a.jsonl")) == [ids[1]]


def test_a_saved_layout_reads_files_with_either_names_and_keeps_columns():
    origin = Layout({"text": "Tweet", "split": ""}, {"likes": "number", "verified": "category"}).to_origin()
    layout = Layout.from_origin(origin, keep=["url"])
    for name in ("tweet", "text"):
        frame = pd.DataFrame({name: [None, "a"], "URL": ["x", "y"], "verified": True, "split": "A"})
        table, _ = read(frame, layout)
        features = table.select(["text", "feature.likes", "feature.verified"]).to_pylist()
        assert features == [{"text": "a", "feature.likes": None, "feature.verified": "1"}]
        assert table["kept.url"].to_pylist() == ["y"]
    with pytest.raises(UserError, match="no column 'url'"):
        read(FRAME, layout)


def test_sheets(tmp_path):
    book = workbook(tmp_path / "a.xlsx", About=[["Read me"]], March=[["text", "label"], ["a", False], [7, "False "]])
    assert [(post["text"], post["label"]) for post in posts(book)] == [("a", "false"), ("7", "false")]
    book = workbook(tmp_path / "b.xlsx", March=[["text"], ["a"]], April=[["text"], ["b"]])
    assert column("text", book, sheet="april") == ["b"]
    with pytest.raises(UserError, match=r"several sheets: March, April.*--sheet"):
        posts(book)
    with pytest.raises(UserError, match="Did you mean 'April'"):
        posts(book, sheet="Aprill")


def test_a_merged_cell_counts_in_each_row(tmp_path):
    frame = pd.DataFrame({"event": ["fire", "fire", "vote"], "id": [1, 2, 3], "text": "a"})
    frame.set_index(["event", "id"]).to_excel(tmp_path / "a.xlsx", merge_cells=True)
    assert column("event", tmp_path / "a.xlsx") == ["fire", "fire", "vote"]


def test_tweets_of_both_api_versions_give_the_same_posts(file):
    first, second, third = (str(1370410000000012345 + number) for number in range(3))
    user = {"id": 9, "id_str": "9", "screen_name": "a", "followers_count": 5}
    common = {"user": user, "created_at": "Wed Jan 31 14:05:00 +0000 2024", "in_reply_to_status_id": None}
    old = [
        common
        | {"id": int(first), "id_str": "1.37041E+18", "text": "a…", "extended_tweet": {"full_text": "a &amp; b"}},
        common | {"id_str": second, "full_text": "no", "in_reply_to_status_id": int(first)},
        common | {"id_str": third, "text": "RT", "retweeted_status": {"id_str": first}},
    ]
    common = {"author_id": "9", "created_at": "2024-01-31T14:05:00.000Z"}
    new = [
        common | {"id": first, "text": "a…", "note_tweet": {"text": "a &amp; b"}, "conversation_id": first},
        common | {"id": second, "text": "no", "referenced_tweets": [{"type": "replied_to", "id": first}]},
        common | {"id": third, "text": "RT", "referenced_tweets": [{"type": "retweeted", "id": first}]},
    ]
    users = {"users": [{"id": "9", "public_metrics": {"followers_count": 5}}]}
    pages = [{"data": new[:2], "includes": users}, {"data": new[2], "includes": users}, {"meta": {"result_count": 0}}]
    features = {"followers": "number"}
    expected = posts(file("\n".join(map(json.dumps, old)), "v1.jsonl"), features=features)
    assert [(post["id"], post["kind"], post.get("parent_id"), post["text"]) for post in expected] == [
        (first, "source", None, "a & b"),
        (second, "reply", first, "no"),
        (third, "repost", first, "RT"),
    ]
    assert {(post["publisher"], post["feature.followers"], post["time"].hour) for post in expected} == {("9", 5, 14)}
    assert posts(file(json.dumps({"statuses": old}, indent=1), "v1.json"), features=features) == expected
    assert posts(file("\n".join(map(json.dumps, pages)), "v2.json"), features=features) == expected


def test_a_checkthat_file_keeps_its_order_topic_and_quotation_marks(file, tmp_path):
    content = 'topic\ttweet_id\ttweet_url\ttweet_text\nCOVID-19\t9\tu\t"open\nFlu\t3\tu\tclosed"\n'
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("Users/a.tsv", content)
    for source in (file(content, "a.tsv"), tmp_path / "a.zip"):
        found = [(post["id"], post["collection"], post["text"]) for post in posts(source)]
        assert found == [("9", "COVID-19", '"open'), ("3", "Flu", 'closed"')]
