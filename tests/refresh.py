"""Run notebooks and save their outputs, as `pytest --nbval` expects to find them.

python tests/refresh.py [NOTEBOOK ...]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
NOTEBOOKS = [ROOT / "Start_Here.ipynb", *sorted((ROOT / "labs").glob("*.ipynb"))]


def execute(path, work, edit=None):
    """The notebook after a run whose choices and results are in the folder `work`."""
    notebook = nbformat.read(path, 4)
    if edit:
        notebook.cells = edit(notebook.cells)
    client = NotebookClient(
        notebook,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    )
    return client.execute(env=os.environ | {"SV_UTILS_WORK": str(work), "SV_UTILS_PROGRESS": "0"})


def refresh(path):
    with tempfile.TemporaryDirectory() as work:
        notebook = execute(path, work)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            # A saved widget has no kernel behind it. Without this entry its picture shows instead.
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    notebook.metadata.language_info = {"name": "python"}
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        started = time.perf_counter()
        refresh(path)
        print(f"{path.name}: {time.perf_counter() - started:.1f} s")
