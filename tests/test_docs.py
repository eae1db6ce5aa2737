"""The docs' Python examples run."""

import re

import pytest
from conftest import ROOT

# The other pages' examples read a file of the user's own.
PAGES = [
    "README.md",
    "docs/estimators.md",
    "docs/method.md",
    "docs/diversity.md",
    "docs/selection.md",
]


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page):
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL
    )
    assert blocks
    exec("\n".join(blocks), {})
