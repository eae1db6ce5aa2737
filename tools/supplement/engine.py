"""Run pdfLaTeX, and say briefly what went wrong."""

import os
import re
import shutil
import subprocess
from pathlib import Path

_PREAMBLE = Path(__file__).with_name("preamble.tex")
_REMEDY = (
    "On Debian or Ubuntu: apt-get install texlive-latex-recommended lmodern. "
    "Elsewhere, install TeX Live or MiKTeX."
)


class LatexError(RuntimeError):
    """LaTeX is absent, or could not set the document."""


def typeset(body: str, folder: Path, passes: int = 1) -> str:
    """Set `body` as `folder/main.pdf`, and return the log."""
    if not (program := shutil.which("pdflatex")):
        raise LatexError(f"the supplement needs LaTeX, and pdflatex was not found. {_REMEDY}")
    parts = [_PREAMBLE.read_text(encoding="utf-8"), r"\begin{document}", body, r"\end{document}"]
    (folder / "main.tex").write_bytes("\n".join(parts).encode())
    command = [program, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "main"]
    environment = os.environ | {"max_print_line": "10000"}  # or the log's lines are cut at 79
    for _ in range(passes):
        done = subprocess.run(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            raise LatexError(_cause((done.stdout + done.stderr).decode(errors="replace")))
    return (folder / "main.log").read_text(encoding="utf-8", errors="replace")


def _cause(output: str) -> str:
    if found := re.search(r"File `(\S+\.(?:sty|cls))' not found", output):
        return f"LaTeX lacks {found[1]}. {_REMEDY}"
    if found := re.search(r"Unicode character .*\(U\+\w+\)", output):
        return f"LaTeX has no {found[0]}; add it to tools/supplement/characters.py"
    lines = output.strip().splitlines()
    errors = [line for line in lines if re.match(r"! |l\.\d+ ", line)]
    return "pdflatex failed: " + " ".join(errors[:2] or lines[-2:])
