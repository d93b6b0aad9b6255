import re
from pathlib import Path


def test_the_guides_example_runs(capsys):
    guide = (Path(__file__).parents[2] / "docs" / "calchas.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL)), {})
    assert "pulse starts at" in capsys.readouterr().out
