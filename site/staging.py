"""Lay the checkout's pages out for Sphinx, so that links written for a code host still work."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import unquote

_LINK = re.compile(r"(!?\[(?:[^\[\]]|\[[^\]]*\])*\])\(([^\s():#]*)(#[^\s)]*)?\)")
_CODE = re.compile(r"^```.*?^```|`[^`\n]*`", flags=re.MULTILINE | re.DOTALL)
_LEXERS = {".py": "python", ".sh": "bash", ".tex": "latex", ".toml": "toml", ".yml": "yaml"}
_LONGEST_SHOWN = 200_000  # bytes; a longer file is only offered for download


def stage(root: Path, source: Path, api: Mapping[str, str]) -> None:
    """Fill `source` with the pages of `root`, the files they link to, and the `api` pages."""
    notebooks = sorted(root.glob("notebooks/*.ipynb"))
    readme = (root / "README.md").read_text(encoding="utf-8")
    manual = [page.relative_to(root).as_posix() for page in root.glob("docs/*.md")]
    manual += ["data/README.md"] * (root / "data" / "README.md").is_file()
    # The README's table of pages comes last in it, and gives the reading order.
    manual.sort(key=lambda name: (name not in readme, readme.rfind(name), name))

    site = _Site(root, source, [*notebooks, *(root / name for name in manual)])
    contents = _contents("Notebooks", (f"notebooks/{path.name}" for path in notebooks))
    contents += _contents("Manual", manual) + _contents("API reference", api)
    site.write("index.md", site.relinked(readme, root / "README.md") + contents)
    for name in manual:
        site.write(name, site.relinked((root / name).read_text(encoding="utf-8"), root / name))
    for path in notebooks:
        site.write(f"notebooks/{path.name}", site.notebook(path))
    for name, text in api.items():
        site.write(name, text)


def _contents(caption: str, names: Iterable[str]) -> str:
    return f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n" + "\n".join(names) + "\n```\n"


class _Site:
    def __init__(self, root: Path, source: Path, pages: list[Path]) -> None:
        self.root, self.source = root, source
        self.pages = {page: page.relative_to(root).as_posix() for page in pages}
        self.pages[root / "README.md"] = self.pages[root] = "index.md"

    def write(self, name: str, text: str) -> None:
        (self.source / name).parent.mkdir(parents=True, exist_ok=True)
        (self.source / name).write_text(text, encoding="utf-8")

    def notebook(self, path: Path) -> str:
        notebook = json.loads(path.read_text(encoding="utf-8"))
        for cell in notebook["cells"]:
            if cell["cell_type"] == "markdown":
                cell["source"] = self.relinked("".join(cell["source"]), path)
            for output in cell.get("outputs", []):
                data = output.get("data", {})
                # MyST-NB looks for a picture's description in the cell, not in the output.
                if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
                    cell["metadata"]["mystnb"] = {"image": {"alt": alt}}
                if "text/markdown" in data:
                    data["text/markdown"] = self.relinked("".join(data["text/markdown"]), path)
        return json.dumps(notebook)

    def relinked(self, text: str, page: Path) -> str:
        """`text`, with each relative link leading to a page of the site."""
        code = [range(*found.span()) for found in _CODE.finditer(text)]

        def replace(link: re.Match[str]) -> str:
            label, address, fragment = link.groups("")
            target = Path(os.path.normpath(page.parent / unquote(address))) if address else page
            known = target.exists() and target.is_relative_to(self.root)
            if not known or any(link.start() in span for span in code):
                return link[0]  # if it is a broken link, Sphinx will say so
            if label.startswith("!"):
                return f"{label}(/{self._copy(target)})"
            name = self._page_for(target)
            if name.startswith("files/") or not fragment:
                return f"{label}(/{name})"
            # Jupyter's anchors keep the capitals and punctuation that a code host's drop.
            slug = re.sub(r"[^\w-]", "", unquote(fragment).lower())
            return f"{label}(/{name}#{slug})"

        return _LINK.sub(replace, text)

    def _copy(self, file: Path) -> str:
        name = f"_copies/{file.relative_to(self.root).as_posix()}"
        (self.source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, self.source / name)
        return name

    def _page_for(self, target: Path) -> str:
        """A file or folder that is no page gets one, since browsers do not show most files."""
        if target not in self.pages:
            name = target.relative_to(self.root).as_posix()
            self.pages[target] = f"files/{name.replace('.', '-')}.md"
            body = self._listing(target) if target.is_dir() else self._view(target)
            head = f"---\norphan: true\nnosearch: true\n---\n# `{name}`\n\n"
            self.write(self.pages[target], head + body + "\n")
        return self.pages[target]

    def _listing(self, folder: Path) -> str:
        entries = [p for p in sorted(folder.iterdir()) if not p.name.startswith((".", "__pycache"))]
        return "\n".join(
            f"- [`{entry.name}`](/{self._page_for(entry)})"
            if entry.is_dir() or entry in self.pages
            else f"- {self._download(entry)}"
            for entry in entries
        )

    def _download(self, file: Path) -> str:
        return f"{{download}}`{file.name} </{self._copy(file)}>`"

    def _view(self, file: Path) -> str:
        # A figure or table comes in several formats, one of which holds its numbers.
        is_result = file.parent == self.root / "figures"
        formats = sorted(file.parent.glob(f"{file.stem}.*")) if is_result else [file]
        downloads = " · ".join(map(self._download, formats))
        if file.suffix == ".png":
            return f"![{file.stem}](/{self._copy(file)})\n\n{downloads}"
        if file.suffix in (".pdf", ".gz") or file.stat().st_size > _LONGEST_SHOWN:
            return downloads
        text = file.read_text(encoding="utf-8", errors="replace")
        if is_result and file.suffix == ".md":
            return f"{text}\n\n{downloads}"
        return f"{downloads}\n\n``````{_LEXERS.get(file.suffix, 'text')}\n{text}\n``````"
