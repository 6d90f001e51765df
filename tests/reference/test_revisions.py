import json

import pytest
import torch

from tests.reference.cases import CASES, FILE, agree

RECORDED = json.loads(FILE.read_text())


@pytest.mark.parametrize("name", CASES)
def test_numbers_change_only_with_a_revision(name, tmp_path):
    (revision, numbers), (recorded_revision, recorded) = CASES[name](tmp_path), RECORDED[name]
    assert revision == recorded_revision, "Record the new revision's numbers: python -m tests.reference.cases"
    assert agree(numbers, recorded), (
        "Stored results would pass for this code's. Raise the revision, or undo the change."
    )


def test_another_activation_would_show(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.nn.ReLU, "forward", lambda self, values: torch.nn.functional.gelu(values))
    assert not agree(CASES["meantext"](tmp_path)[1], RECORDED["meantext"][1])
