"""Labelling posts with a saved model, and scoring predictions."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from rumorray.choices import STORY_ENCODER, DateOrder, Decimal, Order, PredictFormat, check_choice
from rumorray.data.claim_datasets import official_metric
from rumorray.data.importing.formats import Source, path_of
from rumorray.data.writing import write_table
from rumorray.detector import delivery, grading, outputs
from rumorray.detector.feed import REJECTS, Feed, Labeller, Tally
from rumorray.detector.folder import model_files, unchanging
from rumorray.detector.manifest import Manifest
from rumorray.detector.review import Review
from rumorray.detector.saved import SavedModel, spec_of, trusted_manifest
from rumorray.detector.seen import Seen
from rumorray.errors import UserError
from rumorray.output import Output
from rumorray.progress import progress
from rumorray.storage import scratch_folder
from rumorray.training.device import gpu_wish

log = logging.getLogger(__name__)

_PIECES_A_WORKER = 4  # so that a slow model keeps them all busy on a small feed


@dataclass(frozen=True)
class Detector:
    """A saved model, loaded."""

    _saved: SavedModel

    @property
    def manifest(self) -> Manifest:
        """Its labels, threshold, settings, held-out scores and provenance."""
        return self._saved.manifest

    def __repr__(self) -> str:
        return f"<Detector {self.manifest.model}, trained on {self.manifest.dataset.name}>"

    def predict(
        self,
        posts: Source,
        *,
        columns: Mapping[str, str] | None = None,
        keep: Sequence[str] = (),
        top: int | None = None,
        threshold: float | None = None,
        rank_by: Sequence[str] = (),
        group_duplicates: bool = False,
        per: str | None = None,
        order: Order = "priority",
        explain: bool = False,
        seen: str | Path | None = None,
        stories: bool = False,
        story_encoder: str | None = None,
        sheet: str | None = None,
        header: bool = True,
        encoding: str = "utf-8",
        date_order: DateOrder | None = None,
        decimal: Decimal | None = None,
        zero_fill: bool = False,
    ) -> pd.DataFrame:
        """A row for each source post of a frame or a file, in its order: `id`, `label` and each `p_LABEL`.

        The options are those of `rumorray.predict`. Rows that cannot be scored are listed in `attrs["rejects"]`.
        """
        encoder, memory = story_encoder or (STORY_ENCODER if stories else None), None if seen is None else Seen(seen)
        review = Review(rank_by, top, threshold, group_duplicates, per, order, explain, encoder, bool(memory))
        layout = self.manifest.layout(
            columns or {}, keep, sheet=sheet, date_order=date_order, decimal=decimal, header=header, encoding=encoding
        )
        with scratch_folder() as scratch:
            feed = Feed(posts, layout, self.manifest, review.checked(self.manifest.task), scratch)
            labeller = partial(map, self._saved.label)
            rows, queue = delivery.reviewed(feed, feed.labelled(labeller, zero_fill), labeller, memory)
            schema, pieces = outputs.shown(feed, rows)
            predictions: pd.DataFrame = pa.concat_tables([schema.empty_table(), *pieces]).to_pandas()
            predictions.attrs["rejects"] = [reject for piece in feed.rejects() for reject in piece.to_pylist()]
        if memory and queue:
            memory.add(feed.digest, queue.texts)
        if feed.tally.rejected:
            log.warning("Rows that could not be scored: %d. See the result's attrs['rejects'].", feed.tally.rejected)
        return predictions


def load(path: str | Path, *, trust_code: bool = False, gpu: bool | None = None) -> Detector:
    """The model that `train` saved there. A user's own model is Python code, which runs only with `trust_code`."""
    folder = Path(path).expanduser()
    with unchanging(folder):
        return Detector(SavedModel.load(folder, trusted_manifest(folder, trust_code=trust_code), gpu))


def predict(
    model: str | Path,
    posts: Source,
    out: str | Path,
    *,
    format: PredictFormat | None = None,
    columns: Mapping[str, str] | None = None,
    keep: Sequence[str] = (),
    top: int | None = None,
    threshold: float | None = None,
    rank_by: Sequence[str] = (),
    group_duplicates: bool = False,
    per: str | None = None,
    order: Order = "priority",
    explain: bool = False,
    seen: str | Path | None = None,
    stories: bool = False,
    story_encoder: str | None = None,
    sheet: str | None = None,
    header: bool = True,
    encoding: str = "utf-8",
    date_order: DateOrder | None = None,
    decimal: Decimal | None = None,
    zero_fill: bool = False,
    run_id: str = "rumorray",
    workers: int | None = None,
    gpu: bool | None = None,
    trust_code: bool = False,
    overwrite: bool = False,
) -> Tally:
    """Label a feed of any size into the file `out`. Rows that cannot be scored go to NAME.rejects.csv beside it.

    `keep` copies input columns. `threshold` keeps the posts with at least that probability for the labels in
    `rank_by`, `group_duplicates` one of each set of near-duplicates, and `top` that many of the highest.
    `per` fills the top evenly from a column's values, and `order="uncertain"` with posts that the model is unsure of.
    `explain` gives reasons, and `stories` marks posts on one story across languages, by `story_encoder`.
    `seen` is a folder that remembers queues, so that their posts stay out of later ones.
    `zero_fill` counts missing features as 0 even if most posts lack them.
    """
    check_choice("format", format, PredictFormat)
    folder, target = Path(model).expanduser(), Path(out).expanduser()
    spelling = {"sheet": sheet, "date_order": date_order, "decimal": decimal, "header": header, "encoding": encoding}
    style = format or delivery.format_for(target)
    encoder, memory = story_encoder or (STORY_ENCODER if stories else None), None if seen is None else Seen(seen)
    review = Review(rank_by, top, threshold, group_duplicates, per, order, explain, encoder, bool(memory))
    with ExitStack() as stack:
        with unchanging(folder):
            manifest = trusted_manifest(folder, trust_code=trust_code)
            review = replace(review, for_people=delivery.is_for_people(style)).checked(manifest.task)
            if style == "checkthat" and (keep or not review.keeps_all):
                raise UserError("A submission has every tweet and fixed columns, so no --keep or review options.")
            submission = outputs.Submission.of(manifest.task, run_id) if style == "checkthat" else None
            layout = manifest.layout(columns or {}, keep, **spelling)
            inputs = [path_of(posts), *model_files(folder)]
            output = Output(target, "predict", overwrite, inputs)
            rejects = Output(target.with_name(f"{target.stem}.rejects.csv"), "predict", overwrite, inputs)
            draft, scratch = stack.enter_context(output.draft()), stack.enter_context(scratch_folder())
            labeller = stack.enter_context(_labeller(folder, manifest, workers, gpu))
        feed = Feed(posts, layout, manifest, review, scratch)
        delivery.check_has_posts(feed, target)
        labelled = _with_progress(
            feed, feed.labelled(labeller, zero_fill, _PIECES_A_WORKER * workers if workers else 1)
        )
        rows, queue = delivery.reviewed(feed, labelled, labeller, memory)
        if submission:
            submission.write(draft, feed, rows)
        else:
            delivery.write(draft, style, feed, rows, queue)
        if feed.tally.rejected:
            write_table(stack.enter_context(rejects.draft()), REJECTS, feed.rejects(), "csv", exact=False)
        else:
            rejects.remove()  # those of an earlier run
    if memory and queue:  # only once the queue is in place
        memory.add(feed.digest, queue.texts)
    if feed.tally.rejected:
        log.warning(
            "Rows that could not be scored: %s. The reasons are in %s.", f"{feed.tally.rejected:,}", rejects.path
        )
    log.info("%s", delivery.closing_line(feed.tally, target))
    return feed.tally


def score(
    gold: Source,
    predictions: Source,
    *,
    positive: str | None = None,
    metrics: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    header: bool = True,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """A row for each metric. Rows are joined on id, and ids that are missing, extra or repeated are an error.

    A queue, which holds only the top posts, gets its precision and recall. `majority` is the score of always giving
    the commonest label. With several languages, each has `posts_L`, `score_L` and `majority_L`.
    `official` marks the metric of the CheckThat! subtask that a file is named after. `columns`, `sheet`,
    `header` and `encoding` describe the gold table. `metrics` names scores to give besides the usual ones.
    """
    official = official_metric(*filter(None, map(path_of, (gold, predictions))))
    asked = [metrics] if isinstance(metrics, str) else metrics
    true = grading.read_gold(gold, columns or {}, sheet=sheet, header=header, encoding=encoding)
    rows, posts = grading.grade(true, grading.read_predictions(predictions), positive, asked, official)
    scores = pd.DataFrame(rows)
    scores.insert(2, "posts", posts)
    scores.insert(3, "official", scores["metric"] == official)
    return scores


@contextmanager
def _labeller(folder: Path, manifest: Manifest, workers: int | None, gpu: bool | None) -> Iterator[Labeller]:
    if workers is None:
        yield partial(map, SavedModel.load(folder, manifest, gpu).label)
    else:
        from rumorray.cluster.predict import labelling_workers  # importing Ray takes seconds

        gpu = gpu_wish(gpu, spec_of(folder, manifest).resources.gpus)
        with labelling_workers(folder, manifest, workers, gpu) as labeller:
            yield labeller


def _with_progress(feed: Feed, pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    with progress("Rows", feed.threads.rows) as advance:
        for piece in pieces:
            advance(int(piece["thread_rows"].to_numpy().sum()))
            yield piece
