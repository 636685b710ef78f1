"""Python imports this as it starts. Any Python 3 may inherit it, so it keeps to old syntax."""

import importlib.machinery
import importlib.util
import os
import sys


def _run_shadowed_module() -> None:
    """Run the `sitecustomize` that Python would have found if this one were not there."""
    folder = os.path.realpath(os.path.dirname(__file__))  # noqa: PTH120
    elsewhere = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if spec and spec.loader:
        sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


# The Python of another environment may have the real habitat-sim, and keeps it.
if os.environ.get("NAVARENA_DROPIN") == os.path.realpath(sys.prefix):
    importlib.import_module("navarena_hooks").install()
_run_shadowed_module()
