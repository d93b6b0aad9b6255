"""The product works when installed away from its checkout."""

import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_quick_run_from_an_installed_copy(tmp_path, origin):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    # Dependencies are borrowed from this environment, whose editable install is not.
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    [packages] = (tmp_path / "venv").glob("lib/*/site-packages")
    pip = (sys.executable, "-m", "pip")
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", CHECKOUT)
        [requirement] = tmp_path.glob("*.whl")
    else:
        requirement = f"git+{CHECKOUT.as_uri()}"
    run(*pip, "--python", python, "install", "--no-deps", requirement)
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    assert run(python, "-c", "import pipelines; print(pipelines.__file__)").stdout.startswith(
        str(packages)
    )
    assert not (packages / "sql").exists()
    done = run(
        tmp_path / "venv/bin/earlyward", "run", "--quick", "--repeats", "2", "--task", "mrsa"
    )
    assert done.stderr == ""
    assert (tmp_path / "earlyward-workspace/studies/mrsa-thesis/report.html").exists()
