"""An audit for the terminal: the dataset, the probes, and last the findings, which stay on the screen."""

import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd

from rumorray.analysis.audit.result import Audit
from rumorray.report.formats import render
from rumorray.report.scores import percent

_WIDEST, _NARROWEST = 110, 40
_MOST_ROWS = 8


def audit_text(audit: Audit, width: int = _WIDEST) -> str:
    width = min(max(width, _NARROWEST), _WIDEST)
    blocks = ["".join(_wrapped(line, width, "", "  ") for line in _overview(audit))]
    blocks += [f"{title}\n{render(table, 'table')}" for title, table in _tables(audit) if len(table)]
    if about := about_probes(audit):
        blocks[-1] += _wrapped(about, width, "", "")
    if audit.notes:
        blocks.append("Notes\n" + "".join(_wrapped(note, width, "- ", "  ") for note in audit.notes))
    blocks.append("Findings, worst first\n" if audit.findings else "No findings: none of the checks found a fault.\n")
    for number, finding in enumerate(audit.findings, 1):
        blocks.append(
            _wrapped(f"{number}. [{finding.severity}] {finding.title}", width, "", "   ")
            + _wrapped(finding.evidence, width, "   ", "   ")
            + _wrapped(f"What to do: {finding.advice}", width, "   ", "   ")
        )
    if audit.findings:
        blocks.append(_wrapped("`--format json` has the tables of cases behind these findings.", width, "", ""))
    return "\n".join(blocks)


def probe_verdict(probe: dict[Any, Any]) -> str:
    return "yes" if probe["shortcut"] else "no" if pd.isna(probe["p_value"]) else "unproven"


def about_probes(audit: Audit) -> str:
    """What those verdicts mean, as far as they occur."""
    probes, sentences = audit.probes, []
    if probes["shortcut"].any():
        sentences.append("A shortcut beats chance here, and again in a permutation test on the whole dataset.")
    if (probes["shortcut"] & (probes["low"] <= probes["chance"])).any():
        sentences.append("Its interval can still include chance, because that rests on the scored part alone.")
    if (probes["p_value"].notna() & ~probes["shortcut"]).any():
        sentences.append("An unproven probe beats chance here, but by no more than luck on the whole dataset.")
    return " ".join(sentences)


def _overview(audit: Audit) -> Iterator[str]:
    facts = audit.statistics
    sizes = {name: getattr(facts, name) for name in ("threads", "events", "publishers", "users", "interactions")}
    yield f"{audit.dataset}: " + ", ".join(f"{count:,} {name}" for name, count in sizes.items() if count)
    yield f"Labels: {_counts(facts.labels) or 'none'}" + (f"; unlabelled {facts.unlabelled:,}" * bool(facts.unlabelled))
    if facts.purity is not None:
        yield f"Labelling: {facts.labelling} ({facts.purity:.0%} of threads carry their event's commonest label)"
    if facts.repeated:
        yield f"Repeated texts: {facts.repeated:,} ({facts.repeated_exactly:,} word for word)"
    if audit.split:
        seed = "" if audit.split in ("published", "time") else f", seed {audit.split_seed}"
        yield f"Split: {audit.split}{seed} ({_counts(facts.parts)})"


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _tables(audit: Audit) -> Iterator[tuple[str, pd.DataFrame]]:
    events = audit.events.head(5)
    yield "Largest events", events.drop(columns="keyword_threads").assign(purity=events["purity"].map("{:.0%}".format))
    keywords = audit.keywords[audit.keywords["kind"] == "label"].head(_MOST_ROWS)
    keywords = keywords.drop(columns=["kind"] if audit.statistics.events else ["kind", "events"])
    yield "Phrases that go with a label", keywords.rename(columns={"with_label": "with label"})
    if audit.collections["collection"].nunique() > 1:
        collections = audit.collections.nlargest(_MOST_ROWS, "threads").sort_index().round(1)
        yield "Collections (interactions and hours are medians)", collections
    yield "Probes, which see no content (%)", pd.DataFrame(map(_probe_row, audit.probes.to_dict("records")))


def _probe_row(probe: dict[Any, Any]) -> dict[str, str]:
    return {
        "sees only the": probe["title"],
        f"{probe['part']} accuracy": percent(probe["accuracy"]),
        "95% interval": f"{percent(probe['low'])} to {percent(probe['high'])}",
        "chance": percent(probe["chance"]),
        "shortcut": probe_verdict(probe),
    }


def _wrapped(text: str, width: int, first: str, later: str) -> str:
    # Posts are quoted here, and must not be able to send the terminal commands.
    plain = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.fill(plain, width, initial_indent=first, subsequent_indent=later, break_on_hyphens=False) + "\n"
