"""The CheckThat! 2022 datasets: their source files, and how each is put together."""

import logging
import os
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.readers.checkthat import LANGUAGES, read_checkthat, read_tweet_objects, with_unique_ids
from rumorray.data.schema import STRING, with_columns
from rumorray.data.sources import SourceFile
from rumorray.errors import UserError
from rumorray.storage import Location

log = logging.getLogger(__name__)

LABELS = ("0", "1")

_PARTS = ("train", "dev", "dev_test")
_URL = "https://gitlab.com/checkthat_lab/clef2022-checkthat-lab/clef2022-checkthat-lab/-/raw/main/task1/data"
_SHA256 = {
    "arabic_1A_checkworthy": "9f5fc0281f9be1000acd2d03c8b67c4ef5d47e4aa2f1165ccca643772298e29b",
    "arabic_1A_checkworthy_test": "6cdbf0430cd7e144515966fd50bcfe25fd16afac48adc3ee083c7358c90c74f2",
    "arabic_1B_claim": "939bd9a4046c8a4a171f7e2a234916b417d3cd0de6d5432cd7b9dab6df4a166e",
    "arabic_1B_claim_test": "5c7c432b37694e1857e0ad99fcc88434aa30665d228349671403861596d6772e",
    "arabic_1C_harmful": "55e5cd77df594cbeaf427d16220151becf14f8431279f42ff35d58e881bec178",
    "arabic_1C_harmful_test": "f774fef199f424197ce64ef30d6abfb76be9deaa395c33fdacebf14629071641",
    "arabic_json_objects.jsonl": "9a704c9b1cb6dfadb392f8fbd7071cc93fae85ff1846df3e6581f82ac920f9db",
    "bulgarian_1A_checkworthy": "42b8e94f405ace67af9d3d5188ca4580fc78032ace25fe28c85fc96a2c7f258e",
    "bulgarian_1A_checkworthy_test": "814fbfc6912c0432d881caf9984a8551f55c0321f75ff169ed1e836a831b718e",
    "bulgarian_1B_claim": "f78826c39b2407fc32a4b7b8b943e7a0e752bebcd40b8f6f02c22a11b06636ce",
    "bulgarian_1B_claim_test": "ebefef8f3fcd36389ddfcb938d45e698b709837ba68d9aa8c1351bfc3ead019a",
    "bulgarian_1C_harmful": "3d9ec23366ce4239f33728a73d1751ff76cb85592212045ac55bb350bfbdc615",
    "bulgarian_1C_harmful_test": "c2d94a18e8635730481a311712456378b4e20e65bb335edd4ff4d6817b9e4210",
    "bulgarian_json_objects.jsonl": "557ce67bc5ce3e68b5fdb647ce7199f7e5057721f1623ff49a8be4d6fd8145e8",
    "dutch_1A_checkworthy": "bfb7525b7dae910d984c6b7cd89c07fd438f79f5cbffc9b19ea4c49f3242380b",
    "dutch_1A_checkworthy_test": "357fc1ccb593b50a631058b73448201c25dd171c328d4454943996523d260199",
    "dutch_1B_claim": "16a5ca530cf950804d8d6c6adecd7daeeaf51dafeeec4010d075f792f9cc4704",
    "dutch_1B_claim_test": "fd131ef97c54489ba1c0e27db79fd92c30cf925edb26193f571f9019df840b23",
    "dutch_1C_harmful": "40a3f54c8fd34ce84e056c8bf09a4839a22a66000e2ecc7476634cd716c36083",
    "dutch_1C_harmful_test": "fbf3688d306ba48d54e0206c69f2ebd250887695e3ee08f0e539803fc4acad12",
    "dutch_json_objects.jsonl": "d56b599e1efcd176a54a111f87012d5e628435fcd0d002a53dcf9f42e1461885",
    "english_1A_checkworthy": "72d59c69e034270d6ff6e6d047a2f9321e3d8c2547bfe0c2309f483c147cd795",
    "english_1A_checkworthy_test": "4eada4add9891dca119883a74dd6e8ce0a9e4265695a04766eb3d26f298290f8",
    "english_1B_claim": "cf5f826ede0fd97660c6a051e606e2e04b99c734da3b25132c394c8dc18a2a63",
    "english_1B_claim_test": "17b9914b2c8a8f624844ccc11c4b94ddb1f90b631e90738efbfd095dc54b6857",
    "english_1C_harmful": "7b657ecd99cb3c612ae8cfc1cd5c9af9da921782261373dc4d23d05c82c2db30",
    "english_1C_harmful_test": "e48315089510ea82fab6e4642492eaf92f97a59c3c3479f440e2ee432e048ce3",
    "english_json_objects.jsonl": "703c66add63bfc729027544ac74ea356c8e1305f00d5fe84d0c6172017a0cf59",
    "spanish_1A_checkworthy": "cbe7f6f972c3277f610edb4a432e29812d6777a46cf12613b0f32fd2cd8ec52b",
    "spanish_1A_checkworthy_test": "df7c788823fb330242cafa985e7f60f1128c655b08cb50b1bc42fca860598036",
    "spanish_json_objects.jsonl": "c9ec9868c018d38c1e4129675261c9fd887d5398262c8b1ee92d82fa27d697f7",
}


@dataclass(frozen=True)
class Subtask:
    stem: str  # as file names have it
    about: str
    metric: str  # the official one


SUBTASKS = {
    "1a": Subtask("1A_checkworthy", "check-worthy tweets", "f1"),
    "1b": Subtask("1B_claim", "verifiable claims", "accuracy"),
    "1c": Subtask("1C_harmful", "harmful tweets", "f1"),
    "1d": Subtask("1D_attentionworthy", "attention-worthy tweets", "weighted_f1"),
}
_NAMED_SUBTASK = re.compile(
    r"(?:(?:subtask|ct22[_-](?:[a-z]+[_-])?)(1[a-d])(?![a-z0-9])|(1[a-d])_(?:check|claim|harm|atten))"
)


def official_metric(*files: PurePath) -> str | None:
    """That of the subtask which the files are named after."""
    subtasks = sorted({found[1] or found[2] for file in files if (found := _NAMED_SUBTASK.search(file.name.lower()))})
    if len(subtasks) > 1:
        raise UserError(f"The files are named after different subtasks: {' and '.join(subtasks).upper()}.")
    return SUBTASKS[subtasks[0]].metric if subtasks else None


def build_claims(subtask: str, language: str, home: Location) -> Corpus:
    stem = f"{LANGUAGES[language]}_{SUBTASKS[subtask].stem}"
    labelled = read_checkthat(_source(stem).locate(home))
    # In the same order however the archive was packed.
    labelled = labelled.take(np.argsort(positions_in(labelled["split"], pa.array(_PARTS, STRING)), kind="stable"))
    test_file = _source(f"{stem}_test").locate(home)
    test = read_checkthat(test_file)
    if gold := _find_gold(f"{stem}_test_gold", test_file.parent, home):
        test = _with_gold(test, gold)
    else:
        log.info(
            "ct22-%s-%s has no test labels here, so it is scored on dev_test. To add them, put CT22_%s_test_gold.zip "
            "(or .tsv) in %s and run `rumorray data fetch ct22-%s-%s --rebuild`.",
            *(subtask, language, stem, test_file.parent, subtask, language),
        )
    posts = with_unique_ids(pa.concat_tables([labelled, test]))
    objects = read_tweet_objects(_source(f"{LANGUAGES[language]}_json_objects.jsonl").locate(home))
    rows = positions_in(posts["post_id"], objects["post_id"])
    matched = objects.drop_columns("post_id").take(pa.array(rows, mask=rows < 0))
    return Corpus.from_posts(with_columns(posts, **{name: matched[name] for name in matched.column_names}), LABELS)


def build_mixed(subtask: str, languages: Sequence[str], home: Location) -> Corpus:
    """Without the test parts, since few of them have labels."""
    posts = pa.concat_tables(build_claims(subtask, language, home).posts for language in languages)
    return Corpus.from_posts(with_unique_ids(posts.filter(pc.field("split") != "test")), LABELS)


def _source(stem: str) -> SourceFile:
    name, folder = f"CT22_{stem}.zip", f"subtasks-{stem.partition('_')[0]}{'/test' if '_test' in stem else ''}"
    checksum = f"sha256:{_SHA256[stem]}" if stem in _SHA256 else None
    return SourceFile(f"checkthat/{name}", f"{_URL}/{folder}/{name}", checksum)


def _find_gold(stem: str, folder: Path, home: Location) -> Path | None:
    """Test labels are optional, so a user who supplies the source files is not sent online for them."""
    for suffix, is_usable in ((".tsv", Path.is_file), (".zip", zipfile.is_zipfile)):
        if is_usable(file := folder / f"CT22_{stem}{suffix}"):
            return file
    if not os.environ.get("RUMORRAY_SOURCES"):
        with suppress(UserError):
            return _source(stem).locate(home)
    return None


def _with_gold(test: pa.Table, file: Path) -> pa.Table:
    gold = read_checkthat(file)
    rows = positions_in(test["id"], gold["id"])
    if len(gold) != len(test) or (rows < 0).any() or not set(gold["label"].to_pylist()) <= set(LABELS):
        raise UserError(f"{file} should label each of the {len(test):,} test tweets 0 or 1. Replace it or remove it.")
    return with_columns(test, label=gold["label"].take(rows))
