"""The code in the README and the docs."""

import re
import shlex
import textwrap

from conftest import ROOT

PAGES = ["README.md", "data/README.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]
SHELLS = {"sh", "bash", "bat", "powershell"}
_FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def blocks(page):
    """Each fenced block's language and code."""
    found = _FENCE.findall((ROOT / page).read_text(encoding="utf-8"))
    return [(language, textwrap.dedent(code)) for language, code in found]


def spans(page):
    """The code within sentences and tables."""
    prose = _FENCE.sub("", (ROOT / page).read_text(encoding="utf-8"))
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


def commands(page):
    """Each shell command as its words, with a program in .venv reduced to its name."""
    for code in (code for language, code in blocks(page) if language in SHELLS):
        lines = re.sub(r"\\\n", " ", code).replace("\\", "/").replace("&&", "\n")
        for line in lines.splitlines():
            words = shlex.split(line, comments=True)
            while words and re.match(r"[A-Z_]+=", words[0]):
                del words[0]
            if words:
                yield [re.sub(r"^(\./)?\.venv/(bin|Scripts)/|\.exe$", "", words[0]), *words[1:]]
