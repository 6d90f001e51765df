import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from rumorray import UserError
from rumorray.models.registry import MODELS, find_spec
from rumorray.testing import ModelContract


def test_every_registered_model_takes_the_shared_suite():
    modules = [importlib.import_module(f"tests.models.{file.stem}") for file in Path(__file__).parent.glob("test_*.py")]
    suites = [
        each
        for module in modules
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, ModelContract)
    ]
    assert set(MODELS) <= {getattr(suite, "model", None) for suite in suites}


def test_specs_import_no_heavy_library():
    script = (
        "import sys; from rumorray.models.registry import MODELS, find_spec; [*map(find_spec, MODELS)];"
        "print(sorted({'torch', 'ray', 'sklearn', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("meantxt", "Did you mean 'meantext'"),
        ("no_such_module:Model", "no_such_module"),
        ("json:JSONDecoder", "not a model"),
    ],
)
def test_a_wrong_model_name_says_why(name, message):
    with pytest.raises(UserError, match=message):
        find_spec(name)


@pytest.mark.parametrize(
    ("chosen", "message"), [({"epoch": 3}, "Did you mean 'epochs'"), ({"epochs": 0}, "epochs = 0")]
)
def test_a_wrong_setting_says_why(chosen, message):
    with pytest.raises(UserError, match=message):
        find_spec("meantext").resolve("demo", chosen, "meantext")
