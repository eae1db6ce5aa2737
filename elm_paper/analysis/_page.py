"""An executed notebook as one HTML page, with no code, script or link to the network.

Cells tagged `summary` go first. Those tagged `notebook-only`, and printed progress, are left out.
"""

from html import escape

from nbconvert.filters.markdown_mistune import markdown2html_mistune
from nbformat import NotebookNode

_STYLE = """
body { font: 16px/1.55 system-ui, sans-serif; color: #1a1a1a; background: #fff;
  max-width: 50rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { line-height: 1.2 }  h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
.summary { background: #eef5fa; border-left: 4px solid #0072B2; padding: .1rem 1.2rem }
.summary h2 { margin-top: 1rem; border: 0 }
.output:has(table) { overflow: auto; margin-bottom: 1.2rem }
@media screen { .output:has(table) { max-height: 44rem } }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .6rem; text-align: left; border-bottom: 1px solid #e4e4e4 }
.output :is(th, td) + * { text-align: right }  td:first-child { min-width: 10em }
img { max-width: 100%; height: auto }
small { color: #555 }  small code { color: #777; margin-right: .4em }
pre { background: #f5f5f5; padding: .8rem; overflow: auto }  .anchor-link { display: none }
"""


def page(notebook: NotebookNode, title: str) -> str:
    summary: list[str] = []
    body: list[str] = []
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "notebook-only" not in tags:
            (summary if "summary" in tags else body).extend(_parts(cell))
    head = [
        '<!DOCTYPE html>\n<html lang="en-GB">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>",
    ]
    return "\n".join([*head, '<div class="summary">', *summary, "</div>", *body, "</html>\n"])


def _parts(cell: NotebookNode) -> list[str]:
    if cell.cell_type == "markdown":
        return [markdown2html_mistune(cell.source)]
    parts = []
    for output in cell.outputs:
        data = output.get("data", {})
        if "image/png" in data:
            image = output.metadata["image/png"]
            source = f"data:image/png;base64,{data['image/png'].strip()}"
            parts.append(f'<img src="{source}" width="{image.width}" alt="{escape(image.alt)}">')
        elif "text/html" in data:
            parts.append(f'<div class="output">{data["text/html"]}</div>')
    return parts
