"""Print the lowest version that pyproject.toml allows of each dependency, for pip to install."""

import re
import tomllib
from pathlib import Path

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]

if __name__ == "__main__":
    for requirement in PROJECT["dependencies"]:
        name, floor = re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()
        if name != "torch":  # Other versions than the tested one bring 3 GB of CUDA.
            print(f"{name}=={floor}")
