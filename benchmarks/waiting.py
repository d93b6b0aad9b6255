"""How long the commands that have little to do keep a user waiting.

    python benchmarks/waiting.py [FOLDER]

Each time is the least of five, against importing pandas, DuckDB and PyTorch.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

EARLYWARD = Path(sys.executable).with_name("earlyward")


def least_seconds(*command: str | Path, exit_code: int = 0) -> float:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        assert subprocess.run(command, capture_output=True, check=False).returncode == exit_code
        times.append(time.perf_counter() - started)
    return min(times)


def main(folder: Path) -> None:
    place, source = ("--workspace", folder / "workspace"), folder / "source"
    source.mkdir(exist_ok=True)
    (source / "stays.csv").write_text("stay_id,subject_id,start_time\n1,1,2024-01-01 08:00\n")
    hours = pd.date_range("2024-01-01 08:30", periods=10, freq="h")
    events = pd.DataFrame({"stay_id": 1, "time": hours, "variable": "heart_rate", "value": 80})
    events.to_csv(source / "events.csv", index=False)

    baseline = least_seconds(sys.executable, "-c", "import pandas, duckdb, torch")
    print(f"The imports: {baseline:.2f} s")
    times = {"A refusal": least_seconds(EARLYWARD, "run", "--source", folder, *place, exit_code=1)}
    for protocol in "clinical", "alarm":
        design = ("--task", "mortality", "--protocol", protocol, "--repeats", "1", "--quick")
        run = (EARLYWARD, "run", "--study", protocol, *design, *place)
        subprocess.run(run, capture_output=True, check=True)
        predict = (EARLYWARD, "predict", protocol, "--source", source, *place)
        times[f"Up to date, {protocol}"] = least_seconds(*run)
        times[f"One stay, {protocol}"] = least_seconds(*predict, "--output", folder / "risks.csv")
    for name, seconds in times.items():
        print(f"{name}: {seconds:.2f} s, which is {seconds / baseline:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary))
