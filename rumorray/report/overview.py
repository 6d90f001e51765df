"""Several leaderboards in one table, as a paper's main table has them: a row a model, and datasets across."""

from collections.abc import Sequence

import pandas as pd

from rumorray.analysis.comparison import standings
from rumorray.analysis.outcomes import Outcome, grouped
from rumorray.report.content import Block, Table
from rumorray.report.scores import dataset_title, model_title, percent, score_title
from rumorray.report.wording import STALE_MARK, conditions, score_record, score_text, stale_note

_DATASETS_ACROSS = 3  # more would not fit a page


def overview(outcomes: Sequence[Outcome]) -> list[Block]:
    """No block unless some setting has results on several datasets."""
    tables = []
    for group in grouped(outcomes, across=["dataset", "test_dataset"]):
        if len(boards := grouped(group)) > 1:
            tables += [_table(boards[at : at + _DATASETS_ACROSS]) for at in range(0, len(boards), _DATASETS_ACROSS)]
    return (
        [Block("At a glance", tables[:1], more_title="Other settings and datasets", more=tables[1:])] if tables else []
    )


def _table(boards: list[list[Outcome]]) -> Table:
    outcomes = [outcome for board in boards for outcome in board]
    models = list(dict.fromkeys(model_title(outcome.cell) for outcome in outcomes))
    columns, bold = {"model": pd.Series(models, models)}, set()
    for board in boards:
        dataset, metric = dataset_title(board[0].cell), board[0].metric
        top, standing = next(iter(standings(board).items()))
        if standing == "best":
            bold.add((models.index(model_title(top.cell)), len(columns)))
        own = pd.Series({model_title(outcome.cell): outcome for outcome in board})
        columns[f"{dataset} {score_title(metric)}"] = own.map(_marked_score)
        published = own.map(lambda outcome: percent(outcome.cell[f"paper_{outcome.metric}"]))
        if published.any():
            columns[f"{dataset} published"] = published
    setting = ", ".join(conditions(outcomes[0].cell))
    caption = f"Scores (%) with 95% intervals: {setting}. Bold marks a model that is shown to beat every other."
    if few := [dataset_title(board[0].cell) for board in boards if board[0].interval().too_few]:
        caption += f" There are too few test events to tell in {', '.join(few)}."
    name = f"overview {dataset_title(outcomes[0].cell)} {setting}"
    shown, data = pd.DataFrame(columns, models), pd.DataFrame(map(score_record, outcomes))
    return Table(name, caption + stale_note(outcomes), shown, data, bold)


def _marked_score(outcome: Outcome) -> str:
    return score_text(outcome) + STALE_MARK * bool(outcome.cell["stale"])
