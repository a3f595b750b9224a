"""Settings for the notebooks under `pytest --nbval`, wherever it is started."""

import json
import tempfile
from importlib.util import find_spec

import pytest


def pytest_configure(config):
    config.option.nbval_current_env = True  # not some other kernel that is also named python3


def pytest_sessionstart(session):
    """Keep the tests away from a learner's choices and results. Kernels inherit the setting."""
    work = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    patch = pytest.MonkeyPatch()
    patch.setenv("SV_UTILS_WORK", work.name)
    patch.setenv("SV_UTILS_PROGRESS", "0")
    session.config.add_cleanup(work.cleanup)
    session.config.add_cleanup(patch.undo)


def pytest_collection_modifyitems(items):
    """Skip a notebook whose metadata lists, under "requires", a module that is not installed."""
    for path in {item.path for item in items if item.path.suffix == ".ipynb"}:
        required = json.loads(path.read_bytes())["metadata"].get("requires", [])
        if missing := [name for name in required if find_spec(name) is None]:
            reason = f"{path.name} needs {', '.join(missing)}. Its first cell says how to get that."
            for item in items:
                if item.path == path:
                    item.add_marker(pytest.mark.skip(reason=reason))
