"""Pretrained word vectors, copied into RUMORRAY_HOME under their digest so that every worker can read them."""

import hashlib
from pathlib import Path

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import Floats, Mask, positions_in
from rumorray.data.dataset import DatasetInfo
from rumorray.data.readers.psa import read_vectors
from rumorray.data.readers.word_vectors import read_word_vectors
from rumorray.data.rumor_datasets import PSA_RELEASES
from rumorray.data.schema import STRING
from rumorray.data.text import Vocabulary
from rumorray.errors import UserError
from rumorray.storage import Location


def store_vectors(choice: str, size: int, dataset: DatasetInfo, home: Location) -> str:
    """Store the vectors that `choice` names, "release" or the path of a text file, and give their digest."""
    digest = _store_release(dataset, home) if choice == "release" else _store_file(Path(choice).expanduser(), home)
    with _file(home, digest).open_parquet() as parquet:
        found = parquet.schema_arrow.field("vector").type.list_size
    if found != size:
        raise UserError(f"The vectors of '{choice}' have {found} numbers, not {size}. Set vector_size={found}.")
    return digest


def look_up(vocabulary: Vocabulary, digest: str, home: Location) -> tuple[Mask, Floats]:
    """Which words have a stored vector, and those vectors."""
    with _file(home, digest).open_parquet() as parquet:
        table = parquet.read()
    rows = positions_in(vocabulary.array, table["word"])
    vectors = table["vector"].take(rows[rows >= 0]).combine_chunks()
    return rows >= 0, np.array(vectors.flatten()).reshape(-1, vectors.type.list_size)


def _store_release(dataset: DatasetInfo, home: Location) -> str:
    if dataset.family not in PSA_RELEASES:
        raise UserError(f"No word vectors were released for {dataset.name}. Set vectors to 'random' or a file.")
    release = PSA_RELEASES[dataset.family]
    # The release is fixed, so its files are needed only the first time.
    digest = release.checksums["word_embeddings.pkl"][-32:]
    if not _file(home, digest).exists():
        files = release.locate("vocab.pkl", home), release.locate("word_embeddings.pkl", home)
        _save(_file(home, digest), *read_vectors(*files))
    return digest


def _store_file(path: Path, home: Location) -> str:
    if not path.is_file():
        raise UserError(f"vectors is 'release', 'random' or a word2vec or GloVe text file. There is no file {path}.")
    with path.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()[-32:]
    if not _file(home, digest).exists():
        _save(_file(home, digest), *read_word_vectors(path))
    return digest


def _file(home: Location, digest: str) -> Location:
    return home / "cache" / "vectors" / f"{digest}.parquet"


def _save(file: Location, words: list[str], vectors: Floats) -> None:
    rows = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    file.write_parquet(pa.table({"word": pa.array(words, STRING), "vector": rows}))
