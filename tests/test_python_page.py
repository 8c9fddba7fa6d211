"""The examples of docs/python.md run in order, and their assertions hold."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/python.md"


def test_the_examples_run(tmp_path, monkeypatch):
    examples = re.findall(
        r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
    monkeypatch.chdir(tmp_path)

    assert len(examples) >= 5
    exec(compile("\n".join(examples), PAGE.name, "exec"), {})
