"""Results as one HTML page that needs no other file, no script and no network."""

import base64
import io
from collections.abc import Mapping
from html import escape
from typing import Any

import pandas as pd

from causalkit.display.card import number

MOST_ROWS = 200

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<h1>{title}</h1>
{sections}
</body>
</html>
"""
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 62em;
       margin: 2.5em auto; padding: 0 1.2em; overflow-wrap: break-word }
h1 { font-size: 1.6em; line-height: 1.25 }
h2 { font-size: 1.2em; color: #2b7bba; border-bottom: 1px solid #d8dee4; margin-top: 1.8em }
section > div { margin: 1em 0; overflow-x: auto; break-inside: avoid }
p { white-space: pre-wrap; margin: 0 }
img, svg { max-width: 100%; height: auto }
table { border-collapse: collapse; margin: .5em 0; font-size: .93em; font-variant-numeric: tabular-nums }
th, td { padding: .2em .7em; text-align: right }
thead { border-bottom: 1px solid #8a8f98 }
tbody tr:nth-child(odd) { background: #f6f8fa }
"""


def page(title: str, sections: Mapping[str, Any]) -> str:
    """Each section is one result or a list of them."""
    parts = []
    for heading, content in sections.items():
        items = content if isinstance(content, list | tuple) else [content]
        boxes = "".join(f"<div>{_html(item)}</div>\n" for item in items if item is not None)
        parts += [f"<section>\n<h2>{escape(str(heading))}</h2>\n{boxes}</section>"] if boxes else []
    return _PAGE.format(title=escape(str(title)), style=_STYLE, sections="\n".join(parts))


def _html(item: Any) -> str:
    """What a notebook would show: HTML, a picture, or else text."""
    if isinstance(item, pd.Series | pd.DataFrame):
        return pd.DataFrame(item).to_html(max_rows=MOST_ROWS, float_format=number, border=0)
    if hasattr(getattr(item, "figure", None), "savefig"):  # Matplotlib's figures and axes.
        item.figure.savefig(image := io.BytesIO(), format="png", dpi=100)
        return f'<img alt="A plot" src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">'
    for form in ("_repr_svg_", "_repr_html_"):
        if hasattr(item, form) and (shown := getattr(item, form)()):
            return shown
    return f"<p>{escape(number(item))}</p>"
