"""A job's `augment:`: the training rows of other datasets, translated or as they are, added to the training part.

    augment: {languages: [nl, bg]}                    # ct22-1a-en gains ct22-1a-nl and ct22-1a-bg, through opus-mt
    augment: {languages: [nl, bg], engine: google}
    augment: {languages: [nl, bg], engine: none}      # untranslated, for a multilingual encoder
    augment: {datasets: [my-posts], source: de, to: en}

Planning calls `prepare` with the dataset that trains. It needs neither torch nor Ray and translates nothing: it gives
a digest of the rows, which belongs in the fit's key, or raises UnavailableError. A worker passes that digest to
`augmented` for each fold, after splitting and transfer, and needs nothing else of the job.
"""

import logging
import shlex
from collections.abc import Iterable
from typing import Annotated, Literal, Self

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from rumorray.data.arrays import positions_in
from rumorray.data.catalog import obtain
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo, content_digest, read_corpus
from rumorray.data.readers.checkthat import LANGUAGES
from rumorray.data.schema import STRING, with_columns
from rumorray.data.splits import extended
from rumorray.enrich.translations import Translations, Translator, language_code, listed
from rumorray.errors import UnavailableError, UserError
from rumorray.storage import Location

log = logging.getLogger(__name__)

_FOLDER = "augment-1"  # the number is the format's version

Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Augment(BaseModel):
    """Hashable, and `model_dump(mode="json", exclude_defaults=True)` is how a job would spell it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    languages: Names = ()  # the datasets whose names differ from the training one's only in a last `-LANGUAGE`
    datasets: Names = ()
    engine: Literal["google", "local", "none"] | None = None  # Google if the cache has it all, and else local
    model: str | None = None  # of the local engine
    source: str | None = None  # the language of the added posts, in place of their `lang`
    to: str | None = None  # the language that ends the training dataset's name, or else English

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.languages and not self.datasets:
            raise ValueError("name some `languages` or `datasets` to add")
        if self.model and self.engine not in ("local", None):
            raise ValueError("`model` goes with `engine: local`")
        return self


def donors_of(augment: Augment, dataset: DatasetInfo, home: Location) -> list[DatasetInfo]:
    """The datasets whose rows are added, built if need be."""
    stem, _ = _stem_and_language(dataset)
    names = dict.fromkeys([*(f"{stem}-{code}" for code in augment.languages), *augment.datasets])
    if donors := [_donor(name, dataset, home) for name in names if name != dataset.name]:
        return donors
    raise UnavailableError(f"`augment` names no dataset but {dataset.name} itself.")


def prepare(augment: Augment, dataset: DatasetInfo, home: Location) -> str:
    """Store the rows that `augment` adds to the dataset, and give their digest."""
    donors, (_, language) = donors_of(augment, dataset, home), _stem_and_language(dataset)
    tables = {donor.name: _training_posts(donor, home) for donor in donors}
    if augment.engine != "none":
        try:
            source = augment.source and language_code(augment.source)
            translator = Translator(language_code(augment.to or language), augment.engine or "local", augment.model)
            if not (augment.engine or augment.model):
                translator = _cached_google(tables.values(), translator.target, source, home) or translator
            tables = _translated(tables, translator, source, donors, home)
        except UserError as error:
            raise UnavailableError(str(error)) from error
    renamed = [_with_ids_of(name, posts) for name, posts in tables.items()]
    try:
        rows = Corpus(pa.concat_tables(renamed, promote_options="default").combine_chunks(), dataset.labels)
    except pa.ArrowTypeError as error:
        raise UnavailableError(f"A feature is numeric in only some of {', '.join(tables)}: {error}") from error
    digest = content_digest(rows)
    if not _file(digest, home).exists():
        _file(digest, home).write_parquet(rows.posts)
    return digest


def augmented(train: Corpus, digest: str, home: Location, held_out: Iterable[Corpus]) -> Corpus:
    """The training threads, then the prepared ones. Give the fold's dev and test parts as `held_out`.

    They keep the features that `train` has too, under the ids `DATASET/ID`.
    """
    with _file(digest, home).open_parquet() as parquet:
        posts = parquet.read().combine_chunks()
    shared = [field.name for field in posts.schema if field in train.posts.schema]
    return extended(train, Corpus(posts.select(shared), train.labels), held_out)


def _stem_and_language(dataset: DatasetInfo) -> tuple[str, str]:
    stem, _, suffix = dataset.name.rpartition("-")
    return (stem, suffix) if stem and suffix in LANGUAGES else (dataset.name, "en")


def _file(digest: str, home: Location) -> Location:
    return home / "cache" / _FOLDER / f"{digest}.parquet"


def _donor(name: str, dataset: DatasetInfo, home: Location) -> DatasetInfo:
    try:
        donor = obtain(name, home)
    except UserError as error:
        raise UnavailableError(f"`augment` cannot add to {dataset.name}. {error}") from error
    if not set(donor.labels) <= set(dataset.labels):
        raise UnavailableError(f"`augment` cannot add {name} to {dataset.name}: they have different labels.")
    if not (donor.parts.get("train") if donor.parts else donor.labelled):
        raise UnavailableError(f"`augment` cannot add {name}: it has no labelled training rows.")
    return donor


def _training_posts(donor: DatasetInfo, home: Location) -> pa.Table:
    """Where there is no published split, all labelled threads."""
    corpus = read_corpus(home, donor)
    in_train = positions_in(corpus.source_column("split"), pa.array(["train"], STRING)) >= 0
    return corpus.where((corpus.targets >= 0) & (in_train | (not donor.parts))).posts


def _cached_google(tables: Iterable[pa.Table], target: str, source: str | None, home: Location) -> Translator | None:
    """Google, if it has translated every post. Its translations cannot be had again, and results rest on them."""
    google = Translator(target, "google")
    each_donors = (Translations.of(posts, google, home, source) for posts in tables)
    return None if any(each.untranslated() for each in each_donors) else google


def _translated(
    tables: dict[str, pa.Table], translator: Translator, source: str | None, donors: list[DatasetInfo], home: Location
) -> dict[str, pa.Table]:
    translated, lacking, commands = {}, 0, []
    for donor in donors:
        posts = tables[donor.name]
        translations = Translations.of(posts, translator, home, source)
        if translations.untranslated() and (no_model := translations.skipped()):
            translations, skipped = translations.without(no_model)
            log.warning("`augment` adds some of %s untranslated: %s.", donor.name, listed(skipped, no_model))
        if missing := translations.untranslated():
            lacking += missing
            commands.append(f"`{_command(donor, translator, source)}`")
        translated[donor.name], _ = translations.applied(posts, translator.target)
    if lacking:
        raise UnavailableError(f"{lacking:,} posts for `augment` are not translated yet. Run {' and '.join(commands)}.")
    return translated


def _command(donor: DatasetInfo, translator: Translator, source: str | None) -> str:
    words = ["rumorray", "translate", donor.name, "--to", translator.target]
    words += ["--from", source] if source else []
    words += ["--split", "train"] if donor.parts else []
    words += ["--engine", "google"] if translator.engine == "google" else []
    return shlex.join(words + (["--model", translator.model] if translator.model else []))


def _with_ids_of(name: str, posts: pa.Table) -> pa.Table:
    prefix, nothing = pa.scalar(f"{name}/", STRING), pa.scalar("", STRING)
    ids = {column: pc.binary_join_element_wise(prefix, posts[column], nothing) for column in ("id", "parent_id")}
    return with_columns(posts, **ids)
