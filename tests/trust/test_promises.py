import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_test_that_the_promises_name_exists():
    named = set(
        re.findall(r"`([a-z]+(?:_[a-z0-9]+)+)`", (ROOT / "docs/promises.md").read_text("utf-8"))
    )
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("*.py"))
    assert named and not named - set(re.findall(r"def test_(\w+)", sources))
