"""Filling posts in from X, and translating them."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.choices import DateOrder, Engine, Wanted, check_choice
from rumorray.data.importing.cells import mask_of
from rumorray.data.importing.formats import Source
from rumorray.data.importing.layout import X_STATUS, Layout
from rumorray.data.schema import REPOST
from rumorray.enrich import google, x
from rumorray.enrich.calls import Finished, Work
from rumorray.enrich.hydration import COMPLETE, FAILED, Hydration
from rumorray.enrich.post_table import PostTable, read_post_table
from rumorray.enrich.services import DEFAULT_MAX_READS, x_service
from rumorray.enrich.translating import translate_posts
from rumorray.enrich.translations import Translator, language_code
from rumorray.errors import UserError, unknown
from rumorray.progress import progress
from rumorray.storage import home

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Hydrated:
    posts: pd.DataFrame  # a row a post, with `x_status`, `x_fetched_at` and `x_verified_type`
    coverage: pd.DataFrame  # posts of each status by kind, split and label, and the share that has an answer
    failed: int  # posts that were due to be fetched and were not


@dataclass(frozen=True, eq=False)
class Translated:
    posts: pd.DataFrame  # a row a post, with `original_text`, `original_lang` and `translated_by`
    failed: int  # posts that could not be translated, whose `text` is missing
    skipped: int = 0  # posts in a language that has no model, which stay as they are


def hydrate(
    source: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    name: str | None = None,
    only: Wanted = "all",
    max_reads: int = DEFAULT_MAX_READS,
    rate: float | None = None,
    dry_run: bool = False,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    date_order: DateOrder | None = None,
    header: bool = True,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> Hydrated:
    """Fill in the text and X features that posts lack, asking X for at most `max_reads` that are not cached.

    A dataset is updated, unless `out` names a file or `name` a new dataset to make instead. A file is written again,
    to `out` or beside itself as NAME.hydrated.csv. `rate` is in requests a second.
    """
    check_choice("value of `only`", only, Wanted)
    if max_reads < 0:
        raise UserError(f"`--max-reads` is a number of posts, not {max_reads}.")
    layout = Layout(columns or {}, needs=("id",), sheet=sheet, date_order=date_order, header=header, encoding=encoding)
    given = read_post_table(source, layout, home())
    file = None if dry_run else given.destination(out, "hydrate", "hydrated", overwrite)
    if name:
        given.check_name(name, home(), "hydrate")
    service = x_service(rate)
    hydration = Hydration(given.posts, x.Lookup(service, x.x_cache(service, home())), only)
    if hydration.ids.null_count == len(given.posts):
        raise UserError(f"{given.name} has no tweet ids, which have 15 to 19 digits. Check its `id` or `post_id`.")
    due = _within_budget(hydration.uncached(), max_reads)
    requested = [] if dry_run else due
    reasons = _fetch(hydration, requested) if requested else set()

    posts, notes = hydration.filled(requested)
    table = given.table(posts, notes)
    if file:
        given.write(table, file)
    if name and not dry_run:
        given.save(posts, name, home(), made_by=f"hydrate {given.name}")
    elif given.dataset and not (out or dry_run) and _values(posts) > _values(given.posts):
        given.check_unchanged(home())
        given.save(posts, given.name, home())
    frame = table.to_pandas()
    failed = int((frame[X_STATUS] == FAILED).sum())
    _tell_of_failures(failed, "fetched", reasons)
    return Hydrated(frame, _coverage(given, frame[X_STATUS]), failed)


def translate(
    source: Source,
    to: str = "en",
    *,
    from_language: str | None = None,
    engine: Engine = "local",
    model: str | None = None,
    split: str | None = None,
    out: str | os.PathLike[str] | None = None,
    name: str | None = None,
    rate: float | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    date_order: DateOrder | None = None,
    header: bool = True,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> Translated:
    """Translate posts, or those of one `split`, from their `lang` or `from_language`.

    A dataset gives a new one, `name` or DATASET-TO-ENGINE, once every post is translated; or the file `out`.
    A file is written again, to `out` or beside itself as NAME.TO.csv. `rate` is in requests a second to Google.
    """
    translator = Translator(language_code(to), engine, model)
    origin = language_code(from_language) if from_language else None
    if engine == "google":
        for language in filter(None, (translator.target, origin)):
            google.check_language(language)
    layout = Layout(columns or {}, sheet=sheet, date_order=date_order, header=header, encoding=encoding)
    given = read_post_table(source, layout, home())
    given = _part(given, split) if split else given
    file = given.destination(out, "translate", translator.target, overwrite)
    if given.dataset and not (name or out):
        name = "-".join(filter(None, (given.name, split, translator.target, engine)))
    if name:
        given.check_name(name, home(), "translate")
    translations, skipped, reasons = translate_posts(given.posts, translator, origin, rate, home(), _on_ray)
    posts, notes = translations.applied(given.posts, translator.target)
    table, failed = given.table(posts, notes), translations.untranslated()
    if file:
        given.write(table, file)
    if name and not failed:
        engines = ", ".join(sorted({piece.engine for piece in translations.known}))
        given.save(posts, name, home(), made_by=f"translate {given.name}", translated_by=engines)
    _tell_of_failures(failed, "translated", reasons)
    return Translated(table.to_pandas(), failed, skipped)


def _on_ray(work: Work[Any], items: Sequence[Any]) -> Iterator[Finished]:
    from rumorray.cluster.fan_out import fan_out  # a command that the cache answers does without Ray

    return fan_out(work, items)


def _within_budget(ids: list[str], max_reads: int) -> list[str]:
    due = ids[:max_reads]
    if due:
        least, most = len(due) * x.POST_PRICE, len(due) * (x.POST_PRICE + x.USER_PRICE)
        log.info(
            f"Posts to request: {len(due):,}. Estimated cost: ${least:,.2f}, or ${most:,.2f} if authors are billed."
        )
    if len(ids) > len(due):
        log.warning(f"{len(ids) - len(due):,} more are over the limit. `--max-reads {len(ids)}` would fetch them all.")
    return due


def _fetch(hydration: Hydration, ids: list[str]) -> set[str]:
    hydration.lookup.service.check_allowed()
    if not os.environ.get("RAY_ADDRESS"):
        x.bearer_token()  # local workers inherit it, so its absence shows before Ray starts
    with progress("Hydrating", len(ids)) as advance:
        return hydration.fetch(ids, _on_ray, advance)


def _part(given: PostTable, split: str) -> PostTable:
    parts = given.of_thread("split")
    if split not in (known := parts.drop_null().unique().to_pylist()):
        raise unknown("split", split, known)
    return given.where(mask_of(pc.equal(parts, split)))


def _values(posts: pa.Table) -> int:
    return sum(len(column) - column.null_count for column in posts.columns)


def _coverage(given: PostTable, statuses: "pd.Series[str]") -> pd.DataFrame:
    """Posts that are gone are seldom a fair sample, and their absence can give a label away."""
    groups = {"kind": given.posts["kind"], "split": given.of_thread("split"), "label": given.of_thread("label")}
    posts = pd.DataFrame({name: values.fill_null("").to_pandas() for name, values in groups.items()})
    posts = posts.assign(status=statuses)[posts["kind"] != REPOST]
    counts = posts.value_counts().unstack("status", fill_value=0).rename_axis(columns=None).sort_index()
    total, answered = counts.sum(axis=1), counts.filter([COMPLETE, x.FOUND]).sum(axis=1)
    return pd.concat([total.rename("posts"), counts, (answered / total).rename("coverage")], axis=1).reset_index()


def _tell_of_failures(failed: int, verb: str, reasons: set[str]) -> None:
    if failed:
        causes = "".join(f" {reason}." for reason in sorted(reasons))
        log.warning(f"Posts not {verb}: {failed:,}.{causes} The rest are cached: run the command again for these.")
