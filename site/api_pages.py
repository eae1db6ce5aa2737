"""The API reference: a page for each module that has `__all__`, written from its docstrings.

Sphinx's autodoc would read the docstrings as reStructuredText. They are plain text, in which
`|x|`, `n_iter_` and aligned columns mean what they look like.
"""

import dataclasses
import importlib
import inspect
import pkgutil
import pprint
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import elm_paper


def api_pages() -> dict[str, str]:
    """Each page's file name and its MyST text."""
    names = [m.name for m in pkgutil.iter_modules(elm_paper.__path__) if m.name[0] != "_"]
    modules = [elm_paper, *(importlib.import_module(f"elm_paper.{name}") for name in names)]
    pages = {}
    for module in modules:
        public = {name: getattr(module, name) for name in getattr(module, "__all__", [])}
        # What the package itself exports is described once, on the package's page.
        own = {
            name: value
            for name, value in public.items()
            if not inspect.ismodule(value)
            and (module is elm_paper or getattr(elm_paper, name, None) is not value)
        }
        if own:
            pages[f"api/{module.__name__}.md"] = _page(module, own)
    return pages


def _page(module: ModuleType, members: dict[str, Any]) -> str:
    parts = [f"# {module.__name__}", f"```{{py:module}} {module.__name__}\n```"]
    parts.append(markdown(inspect.getdoc(module) or ""))
    for name, value in members.items():
        if inspect.isclass(value):
            parts.append(_class(name, value))
        elif callable(value):
            parts.append(_entry("function", name + _signature(value), _doc(value)))
        else:
            shown = pprint.pformat(value, sort_dicts=False, compact=True)
            parts.append(_entry("data", name, f"```python\n{shown}\n```"))
    return "\n\n".join(parts) + "\n"


def _class(name: str, cls: type) -> str:
    if issubclass(cls, BaseException):
        return _entry("exception", name, _doc(cls))
    # A named tuple or data class without a docstring is given its signature as one.
    text = "" if (cls.__doc__ or "").startswith(f"{name}(") else _doc(cls)
    body = "\n\n".join([text, *_methods(cls)])
    return _entry("class", name + _signature(cls), body, fence=5)


def _methods(cls: type) -> Iterator[str]:
    """The public methods and properties that this package defines, not scikit-learn."""
    fields = {f.name for f in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    for name in sorted(set(dir(cls)) - fields):
        member = None if name.startswith("_") else getattr(cls, name)
        getter = getattr(member, "fget", None) or getattr(member, "func", None)
        if inspect.isroutine(function := getter or member) and _is_ours(function):
            heading = name if getter else name + _signature(function)
            yield _entry("property" if getter else "method", heading, _doc(function))


def _is_ours(function: Any) -> bool:
    return (getattr(function, "__module__", None) or "").startswith("elm_paper")


def _signature(function: Any) -> str:
    """Names and defaults. The docstrings give shapes, which say more than the annotations."""
    parameters = inspect.signature(function).parameters.values()
    public = [p for p in parameters if p.name != "self" and not p.name.startswith("_")]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in public])
    return re.sub(r"=<[^<>]*>", "=...", str(bare))


def _entry(kind: str, heading: str, body: str, fence: int = 4) -> str:
    return f"{'`' * fence}{{py:{kind}}} {heading}\n\n{body}\n{'`' * fence}"


def _doc(value: Any) -> str:
    return markdown(inspect.getdoc(value) or "")


def markdown(docstring: str) -> str:
    """Prose stays prose, a NumPy-style section becomes a list, and columns keep their layout."""
    blocks = []
    for block in docstring.split("\n\n"):
        lines = block.splitlines()
        if len(lines) > 2 and set(lines[1]) == {"-"}:
            blocks += [f"```{{rubric}} {lines[0]}\n```", *_definitions(lines[2:])]
        elif block.startswith(" ") or sum(bool(re.match(r"\w+  ", line)) for line in lines) > 1:
            blocks.append(f"```text\n{inspect.cleandoc(chr(10) + block)}\n```")
        else:
            blocks.append(_escaped(" ".join(lines)))
    return "\n\n".join(blocks)


def _definitions(lines: list[str]) -> Iterator[str]:
    for item in re.split(r"\n(?=\S)", "\n".join(lines)):
        head, _, rest = item.partition("\n")
        names, _, kind = head.partition(" : ")
        term = ", ".join(f"`{name}`" for name in names.split(", "))
        said = [_escaped(" ".join(text.split())) for text in (kind, rest) if text]
        yield f"- {term}{': ' * bool(said)}" + "\\\n  ".join(said)


def _escaped(text: str) -> str:
    pieces = re.split(r"(`[^`]*`)", text)
    pieces[::2] = [re.sub(r"[\\*_$<>\[\]{|#&]", r"\\\g<0>", piece) for piece in pieces[::2]]
    return "".join(pieces)
