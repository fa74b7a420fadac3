"""Renders an evaluation as one HTML file, which needs no script and no network."""

import base64
import threading
from collections.abc import Sequence
from html import escape

from mien_learning.offline.evaluation.plots import plots_of
from mien_learning.offline.evaluation.reports import Result, Table, lay_out

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #0f172a; background: white;
       max-width: 46rem; margin: 3rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin-bottom: 0 } h2 { font-size: 1rem; margin-top: 2rem }
img { width: 100%; margin-top: 1rem } section { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .25rem .75rem; border-bottom: 1px solid #e2e8f0; text-align: right }
tr > :first-child { text-align: left; padding-left: 0 }
aside { border-left: 3px solid #d97706; padding-left: .75rem; margin: 1rem 0 }
"""
_drawing = threading.Lock()
"""Matplotlib is not safe across threads."""


def as_html(result: Result) -> str:
    layout = lay_out(result)
    with _drawing:
        plots = [
            f'<img alt="{escape(words)}" '
            f'src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
            for words, svg in plots_of(result)
        ]
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(layout.title)}</title>\n<style>{_STYLE}</style>",
        f"<h1>{escape(layout.title)}</h1>\n<p>{escape(layout.headline)}</p>",
        *(f"<aside>{escape(note)}</aside>" for note in layout.notes),
        *plots,
        *map(_table, layout.tables),
        "</html>\n",
    ]
    return "\n".join(parts)


def _table(table: Table) -> str:
    rows = [_row("th", table.headings)] * bool(table.headings) + [
        _row("td", row) for row in table.rows
    ]
    return f"<h2>{escape(table.title)}</h2>\n<section><table>{''.join(rows)}</table></section>"


def _row(tag: str, cells: Sequence[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>\n"
