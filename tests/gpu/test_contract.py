from pathlib import Path

import pytest

from rumorray.testing import ModelContract

FAULTY = Path(__file__).with_name("faulty.py")


def check(name, folder, **attributes):
    suite = type("Suite", (ModelContract,), {"model": f"{FAULTY}:{name}", **attributes})
    suite().test_stays_on_its_device(folder)


def test_the_suite_catches_a_tensor_on_the_wrong_device(tmp_path):
    with pytest.raises(RuntimeError, match="two devices"):
        check("MixesDevices", tmp_path)


def test_the_suite_holds_a_model_to_its_limit_of_transfers(tmp_path):
    check("WaitsEachStep", tmp_path, most_transfers=(1, 1))
    with pytest.raises(AssertionError, match="downloads=1"):
        check("WaitsEachStep", tmp_path, most_transfers=(1, 0))
