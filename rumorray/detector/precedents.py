"""The labelled posts most like the queued ones, from the model's dataset as it is today."""

import logging

import pyarrow as pa

from rumorray.data.dataset import current_version
from rumorray.data.importing.values import wording_of
from rumorray.data.nearest import nearest
from rumorray.detector.manifest import Manifest
from rumorray.storage import home

log = logging.getLogger(__name__)

_COUNT, _LEAST_COSINE = 3, 0.2


def precedents(texts: pa.Array, manifest: Manifest) -> list[list[str]]:
    """For each text, a few as `[LABEL] TEXT`. A saved model holds no posts, so they come from RUMORRAY_HOME."""
    if not (stored := current_version(home(), manifest.dataset.name)):
        log.warning("No similar posts are shown, since the dataset %s is not in %s.", manifest.dataset.name, home())
        return [[] for _ in texts]
    with stored.file.open_parquet() as parquet:
        posts = parquet.read(["id", "text", "bag", "label"])
    labelled = posts.filter(posts["label"].is_valid())
    known = pa.table({"label": labelled["label"], "text": wording_of(labelled)})
    known = known.group_by(["label", "text"], use_threads=False).aggregate([]).combine_chunks()
    found = nearest(texts, known["text"].combine_chunks(), _COUNT, _LEAST_COSINE)
    return [[f"[{known['label'][row]}] {known['text'][row]}" for row in rows] for rows in found]
