"""From a choice of data to its threads."""

from dataclasses import replace
from functools import lru_cache

from rumorray.data.dataset import read_corpus
from rumorray.data.splits import Fold, split, transfer
from rumorray.enrich.augment import augmented
from rumorray.experiment.fits import DataChoice
from rumorray.storage import Location


@lru_cache(maxsize=2)
def folds_of(data: DataChoice, home: Location) -> list[Fold]:
    """Kept between packs, and with them what models have derived from the threads."""
    is_transfer = data.train != data.test
    folds = [
        split(read_corpus(home, info), data.split, data.split_seed, needs_dev=data.needs_dev and not is_transfer)
        for info in ([data.train, data.test] if is_transfer else [data.train])
    ]
    plain = [transfer(folds[0][0], folds[1][0], data.split_seed, needs_dev=data.needs_dev)] if is_transfer else folds[0]
    if data.augment is None:
        return plain
    return [
        replace(fold, train=augmented(fold.train, data.augment, home, [fold.dev, *fold.tests.values()]))
        for fold in plain
    ]
