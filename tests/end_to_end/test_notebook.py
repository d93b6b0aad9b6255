"""The worked notebook runs from top to bottom, as a reader would run it."""

from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples/alarm.ipynb"


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_notebook_is_stored_without_outputs():
    assert outputs(nbformat.read(NOTEBOOK, as_version=4)) == []


@pytest.mark.slow
def test_the_notebook_runs_and_shows_its_results(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    (folder := tmp_path / "examples").mkdir()
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    # With no folders to search, the kernel is this Python, whatever others the user has installed.
    kernel = AsyncKernelManager(
        ip="127.0.0.1", kernel_spec_manager=KernelSpecManager(kernel_dirs=[])
    )
    client = NotebookClient(notebook, kernel, timeout=600, resources={"metadata": {"path": folder}})
    client.execute(cleanup_kc=True)

    shown = [output["data"] for output in outputs(notebook) if "data" in output]
    assert sum("image/png" in each for each in shown) == 2
    assert any("auroc" in each.get("text/html", "") for each in shown)
    assert any("An invented ICU" in each.get("text/markdown", "") for each in shown)
    assert "True" in shown[-1]["text/plain"], "The monitor raised no alert."
    assert not any("Warning" in output.get("text", "") for output in outputs(notebook))
    assert list(folder.iterdir()) == []
