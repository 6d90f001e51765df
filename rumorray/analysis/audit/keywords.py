"""Phrases that give the label away, by marking one event or by recurring across many. Rows are labelled threads."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc

from rumorray.analysis.audit.phrases import FEWEST_THREADS, Phrases
from rumorray.analysis.audit.significance import FALSE_ALARM_RATE, membership, presence_p_values, tail_bound
from rumorray.analysis.audit.threads import ThreadTable
from rumorray.data.arrays import Floats, Ints, Mask

_PURE = 0.9  # the share of one label in an event that counts as having one label
_LEAST_OVERLAP = 0.4  # Dice's coefficient between an event's threads and its keyword's
_LEAST_LIFT, _LEAST_EVENT_LIFT = 0.5, 0.85
_MOST_CANDIDATES, _MOST_SHOWN = 300, 25


@dataclass(frozen=True, eq=False)
class Keywords:
    audited: ThreadTable
    phrases: Phrases
    by_label: sparse.csr_array  # threads, in a row a label and a column a phrase

    @classmethod
    def of(cls, audited: ThreadTable) -> "Keywords":
        labelled = audited.labelled.index.to_numpy()
        phrases = Phrases.of(audited.texts.take(labelled))
        by_label = membership(audited.corpus.targets[labelled], len(audited.corpus.labels)).T.tocsr() @ phrases.present
        by_label.sort_indices()
        return cls(audited, phrases, by_label)

    def of_events(self, events: pd.DataFrame) -> pd.DataFrame:
        """Those events, from `commonest_labels`, that a phrase marks, with the phrase that marks each best."""
        large = events[events["threads"] >= FEWEST_THREADS]
        rows = pd.Index(large["event"]).get_indexer(pd.Index(self.audited.labelled["event"]))
        sizes, totals = large["threads"].to_numpy(), self.phrases.counts
        counts = (membership(rows + 1, len(large) + 1).T.tocsr()[1:] @ self.phrases.present).tocoo()
        often = counts.data >= FEWEST_THREADS
        event, phrase, hits = counts.row[often], counts.col[often], counts.data[often]
        overlap = 2 * hits / (sizes[event] + totals[phrase])
        luck = tail_bound(hits, sizes[event], totals[phrase] / max(len(rows), 1)) * len(large) * self.phrases.tried
        score = overlap * self.phrases.appeal(phrase)
        marks = pd.DataFrame({"row": event, "phrase": phrase, "keyword_threads": hits.astype(int), "score": score})
        marks = marks[(overlap >= _LEAST_OVERLAP) & (2 * hits > totals[phrase]) & (luck <= FALSE_ALARM_RATE)]
        best = marks.sort_values(["row", "score", "phrase"], ascending=[True, False, True]).drop_duplicates("row")
        return large.take(best["row"].tolist()).assign(
            phrase=best["phrase"].to_numpy(),
            keyword=[self.phrases.spelled(number) for number in best["phrase"]],
            keyword_threads=best["keyword_threads"].to_numpy(),
        )

    def telling(self, marked: pd.DataFrame) -> pd.DataFrame:
        """The marked events with one label that their keyword gives away, or none if so many have one only by luck."""
        sizes, pure = marked["threads"].to_numpy(), marked["purity"].to_numpy() >= _PURE
        shares = self.audited.labelled["label"].value_counts(normalize=True).to_numpy()
        luck = bdtrc(np.ceil(_PURE * sizes)[:, None] - 1, sizes[:, None], shares).sum(axis=1).clip(1e-300, 1)
        # Bet half of one's stake on each event being pure, at the odds of labels given at random.
        winnings = np.log(0.5 + 0.5 * pure / luck).sum()
        specific = self._lift(marked["phrase"].to_numpy(), self._numbers(marked["label"])) >= _LEAST_EVENT_LIFT
        kept: Mask = pure & specific & (winnings >= -np.log(FALSE_ALARM_RATE))
        return marked[kept]

    def event_rows(self, telling: pd.DataFrame) -> pd.DataFrame:
        shown = telling.head(_MOST_SHOWN)
        return self._rows(shown["phrase"].to_numpy(), self._numbers(shown["label"])).assign(kind="event")

    def label_rows(self) -> pd.DataFrame:
        """Phrases that go with a label in more events than luck explains, each adding threads to those before it."""
        audited, cells = self.audited, self.by_label.tocoo()
        lift = self._lift(cells.col, cells.row)
        strong = np.flatnonzero((lift >= _LEAST_LIFT) & (cells.data >= FEWEST_THREADS))
        if len(strong):
            rows = np.searchsorted(audited.labelled.index, audited.distinct)
            present = self.phrases.present[:, cells.col[strong]][rows]
            evidence = audited.corpus.targets[audited.distinct], audited.events[audited.distinct]
            p_values = presence_p_values(present, cells.row[strong], *evidence)
            strong = strong[p_values * self.phrases.tried * len(audited.corpus.labels) <= FALSE_ALARM_RATE]
        scores = (cells.data * lift)[strong] * self.phrases.appeal(cells.col[strong])
        ranked = strong[np.argsort(-scores, kind="stable")[:_MOST_CANDIDATES]]
        shown = ranked[self._novel(cells.col[ranked])[:_MOST_SHOWN]]
        return self._rows(cells.col[shown], cells.row[shown]).assign(kind="label", lift=lift[shown])

    def threads_with(self, phrases: Ints) -> int:
        """How many threads hold any of them."""
        return int(np.count_nonzero(np.diff(self.phrases.present[:, phrases].indptr)))

    def _numbers(self, labels: pd.Series) -> Ints:
        return pd.Index(self.audited.corpus.labels).get_indexer(pd.Index(labels))

    def _with_label(self, phrases: Ints, labels: Ints) -> Ints:
        return np.asarray(self.by_label[labels, phrases] if len(phrases) else (), dtype=np.int64)

    def _lift(self, phrases: Ints, labels: Ints) -> Floats:
        """How far each phrase takes its label's share from the usual one towards certainty."""
        targets = self.audited.corpus.targets[self.audited.labelled.index]
        usual = np.bincount(targets)[labels] / max(len(targets), 1)
        shares = self._with_label(phrases, labels) / self.phrases.counts[phrases]
        return np.asarray((shares - usual) / (1 - usual).clip(1e-9))

    def _holders(self, phrases: Ints) -> list[Ints]:
        columns = self.phrases.present[:, phrases].tocsc()
        return np.split(columns.indices, columns.indptr[1:])[:-1]

    def _novel(self, phrases: Ints) -> Ints:
        covered, places = np.zeros(len(self.audited.labelled), bool), []
        for place, threads in enumerate(self._holders(phrases)):
            if covered[threads].mean() < 0.5:
                covered[threads] = True
                places.append(place)
        return np.array(places, dtype=np.int64)

    def _rows(self, phrases: Ints, labels: Ints) -> pd.DataFrame:
        events = self.audited.events[self.audited.labelled.index]
        return pd.DataFrame(
            {
                "phrase": phrases,
                "keyword": [self.phrases.spelled(number) for number in phrases],
                "label": [self.audited.corpus.labels[number] for number in labels],
                "threads": self.phrases.counts[phrases],
                "with_label": self._with_label(phrases, labels),
                "events": [len(np.unique(events[threads])) for threads in self._holders(phrases)],
            }
        )
