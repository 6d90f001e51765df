"""The report's first section: which model is best on separated events, and what the settings mean."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rumorray.analysis.published import PublishedFigures
from rumorray.report.board import Board
from rumorray.report.content import Block, Link, Note, Section
from rumorray.report.overview import overview
from rumorray.report.wording import conditions, leader_text, listed, marked_title

_SPLITS = {
    "published": "The train, dev and test parts that came with the dataset.",
    "event": "A random draw that keeps each event's posts in one part.",
    "event-cv": "Five folds of whole events. Each post is tested once, and the predictions are pooled.",
    "event-loo": "Each event is tested in turn by a model trained on the others, and the predictions are pooled.",
    "time": "The oldest posts are for training, and the newest for testing.",
    "mixed": "A random draw of posts, whatever their event.",
    "mixed-cv": "Five random folds of posts, whatever their event, as most papers have it. The predictions are pooled.",
}
_HISTORIES = {
    "prior": "Each test post is judged alone, with only its publisher's earlier training posts from other events, as "
    "it would be in use.",
    "batch": "A model may see the other test posts, without their labels, such as all of one publisher's. Papers "
    "often allow this, but it cannot be done as posts arrive.",
}
_SEPARATION = {True: "Events are separated", False: "Events are not separated", None: "Separation is unknown"}


def summary_section(datasets: Sequence[Sequence[Board]], published: PublishedFigures) -> Section:
    """From each dataset's boards, the main one first."""
    if not datasets:
        return Section("Summary", "", [])
    answering = [next((board for board in boards if board.is_separated), boards[0]) for boards in datasets]
    notes: list[Note] = []
    for board, its in zip(answering, datasets, strict=True):
        notes += filter(None, [_leader(board), board.shortcut, *board.split.warnings()])
        notes += map(_leader, board.alike(its, ["history"]))  # the other history may have another winner
    blocks = [
        Block("The top model on each dataset", notes=notes),
        Block("What the settings mean", notes=list(_meanings([board for its in datasets for board in its]))),
        overview(datasets, published),
    ]
    return Section("Summary", _answer([board for board in answering if not board.is_transfer] or answering), blocks)


def _answer(boards: Sequence[Board]) -> str:
    separated = [board for board in boards if board.is_separated]
    if not (ranked := [board for board in separated or boards if len(board.paired) > 1]):
        return "No two models were scored in one setting" + " with separated events" * bool(separated) + "."
    leaders = defaultdict(list)
    for board in ranked:
        leaders[marked_title(board.top)].append(board.dataset)
    tops = "; ".join(f"{model} scores highest on {listed(datasets)}" for model, datasets in leaders.items())
    opening = "On separated events" if separated else "On the test posts"
    settings = {", ".join(conditions(board.cell)) for board in ranked}
    answer = opening + (f" ({settings.pop()})" if len(settings) == 1 else "") + f", {tops}."
    if proven := [board.dataset for board in ranked if board.standings[board.top] == "best"]:
        answer += f" The top model is shown to beat every other on {listed(proven)}."
    else:
        answer += f" No model is shown to beat every other{' on new events' * bool(separated)}."
    if not separated and any(board.top.posts.have_events for board in ranked):
        answer += " No result is known to be on separated events."
    if any(board.cell["history"] == "batch" for board in ranked):
        answer += " Batch history shows a model more than it would see in use."
    if flawed := [board.dataset for board in ranked if board.shortcut]:
        answer += f" The audit found a shortcut in {listed(flawed)}."
    return answer


def _leader(board: Board) -> Note:
    subject = f"{board.dataset} ({', '.join(conditions(board.cell))})"
    return Note(f"{leader_text(board.top)} {board.verdict()}", subject, Link("See the leaderboard", board.title))


def _meanings(boards: Sequence[Board]) -> Iterator[Note]:
    for split, meaning in _SPLITS.items():
        datasets = defaultdict[bool | None, dict[str, None]](dict)
        for board in boards:
            if board.cell["split"] == split:
                datasets[board.is_separated][board.dataset] = None
        if datasets:
            states = (
                _SEPARATION[state] + f" in {listed(list(names))}" * (len(datasets) > 1)
                for state, names in datasets.items()
            )
            yield Note(f"{meaning} {'. '.join(states)}.", f"{split} split")
    for history, meaning in _HISTORIES.items():
        if any(board.cell["history"] == history for board in boards):
            yield Note(meaning, f"{history} history")
    about = "An event is one news story. Where events are separated, no test story was seen in training."
    yield Note(f"{about} Where they are not, a model can score by recognising the story.", "separated events")
