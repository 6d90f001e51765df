"""Before a training starts: whether the data will do for it."""

import logging

import numpy as np

from rumorray.choices import SplitKind
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import DatasetInfo
from rumorray.data.splits import fold_count, split_obstacle
from rumorray.errors import UserError
from rumorray.models.spec import ModelSpec, Settings
from rumorray.wording import some

log = logging.getLogger(__name__)

_PATIENT_SECONDS = 600
_MOST_FOLDS = 10  # each one's model and threads stay in memory


def check_applies(model: str, spec: ModelSpec, info: DatasetInfo, split: SplitKind) -> None:
    if len(info.labels) < 2:
        raise UserError(f"Training takes at least two labels, and {info.name} has {len(info.labels)}.")
    if lacking := " or ".join(sorted(spec.needs - info.fields)).replace("_", " "):
        raise UserError(
            f"{model} needs what {info.name} lacks: it has no {lacking}. Import those, or leave out --model."
        )
    if obstacle := split_obstacle(info, split):
        raise UserError(f"Cannot split {info.name}: {obstacle}. Add to it, or choose another --split.")
    if (folds := fold_count(info, split)) > _MOST_FOLDS:
        raise UserError(
            f"`train` takes up to {_MOST_FOLDS} folds, and `{split}` makes {folds}. Use `event-cv`, or a job."
        )


def check_labels(train: Corpus) -> None:
    learned = [train.labels[number] for number in np.unique(train.targets)]
    if len(learned) < 2:
        raise UserError(f"Every training thread is labelled '{learned[0]}'. Add others, or choose another --split.")
    if unseen := [f"'{label}'" for label in train.labels if label not in learned]:
        log.warning("No thread of the training part is labelled %s, so the model cannot learn that.", some(unseen))


def suggest_quicker(spec: ModelSpec, settings: Settings, info: DatasetInfo) -> None:
    if settings.quicker_setting and spec.guess_seconds(settings, info) > _PATIENT_SECONDS:
        log.info("If this takes too long, `--set %s` is far quicker.", settings.quicker_setting)
