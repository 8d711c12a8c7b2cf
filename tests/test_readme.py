import re
from pathlib import Path


def test_the_example_prints_what_it_says(capsys):
    readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    exec(example, {})
    promised = re.findall(r"print\(.*# (.*)", example)
    assert promised
    assert capsys.readouterr().out.split() == promised
