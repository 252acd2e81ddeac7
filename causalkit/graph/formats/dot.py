"""Graphs as DOT, read and written by Graphviz."""

import re
from itertools import accumulate
from typing import Any
from urllib.parse import quote, unquote

from causalkit.display.graphviz import TIPS, graphviz, label
from causalkit.errors import GraphError
from causalkit.graph.edges import ENDS, Edge, End, between
from causalkit.graph.formats.objects import is_latent
from causalkit.graph.formats.tokens import STRING
from causalkit.graph.parts import MOST_EDGES, MOST_NESTING, MOST_NODES, Parts, limit

_COMMENT = r"(?://|\#)[^\n]*|/\*[\s\S]*?\*/"
OPENING = re.compile(rf"(?i)(?:\s|{_COMMENT})*+(?:strict\s+)?(?:di)?graph\b\s*+(?:{STRING}|\w+)?\s*\{{")
# Graphviz drops or rewrites these in a name, so such a name is kept in an attribute.
_UNFIT = re.compile(r"^%|^$|[\\\x00-\x1f\ud800-\udfff]|charset")


def read(text: str) -> Parts:
    """The nodes and edges of a DOT graph. The tips of each edge give its mark."""
    _check_extent(text)
    with graphviz() as new:
        source = new(string=text)
        limit(source.number_of_nodes(), MOST_NODES, "nodes")
        names = _names(source)
        shown = [edge for edge in source.edges() if "invis" not in (edge.attr.get("style") or "")]
        edges = [_edge(names[edge[0]], names[edge[1]], edge.attr, source.directed) for edge in shown]
        latent = [names[node] for node in source if is_latent(node.attr)]
        return Parts(list(names.values()), edges, latent, source.graph_attr.get("kind") or None)


def write(parts: Parts) -> str:
    """DOT that `read` turns back into the same graph."""
    with graphviz() as new:
        target = new(directed=True, strict=False, **({"kind": parts.kind} if parts.kind else {}))
        ids, latent = _ids(parts.nodes), set(parts.latent)
        for node in parts.nodes:
            exact = {} if ids[node] == node else {"exact": quote(f"={node}", errors="surrogatepass")}
            caption = {"label": label(node)} if exact or label(node) != node else {}
            hidden = {"latent": "true", "style": "dashed"} if node in latent else {}
            target.add_node(ids[node], **exact, **caption, **hidden)
        for a, mark, b in parts.edges:
            near, far = ENDS[mark]
            tips = {} if mark == "->" else {"dir": "both", "arrowtail": TIPS[near], "arrowhead": TIPS[far]}
            target.add_edge(ids[a], ids[b], **tips)
        return target.to_string()


def _check_extent(text: str) -> None:
    """Refuse what Graphviz would read only in part, or would expand past the limits."""
    unclosed = r'"[\s\S]*|/\*[\s\S]*'
    code = re.sub(rf"{STRING}|{_COMMENT}|({unclosed})", lambda found: '"' if found[1] else " ", text).strip()
    depths = list(accumulate(1 if brace == "{" else -1 for brace in re.findall("[{}]", code)))
    if "\0" in text or '"' in code or not code.endswith("}") or depths[-1] or 0 in depths[:-1]:
        raise GraphError(
            "DOT text must hold one whole graph and nothing after it. Check its braces and quotes."
        )
    if re.search(r"<-|@-", code):
        raise GraphError("DOT has only -> and --. For other marks, write dag { ... } or plain arrow text.")
    limit(max(depths), MOST_NESTING, "levels of braces")
    if re.search(r"(?i)\}\s*-[->]\s*(\{|subgraph)|,[^\[\]=;\n]{0,99}-[->]", code):
        names = len(set(re.findall(rf"{STRING}|\w+", text)))
        limit(names**2 // 4, MOST_EDGES, "edges, counting all that its groups of nodes could make")


def _names(source: Any) -> dict[str, str]:
    """Each node's name: its id, unless the ids only number the nodes and the labels name them."""
    labels = {str(node): node.attr.get("label") or r"\N" for node in source}
    numbered = all(node.isdigit() and "\\" not in caption for node, caption in labels.items())
    if numbered and len(set(labels.values())) == len(labels):
        return labels
    exact = {str(node): node.attr.get("exact") for node in source}
    return {node: unquote(name, errors="surrogatepass")[1:] if name else node for node, name in exact.items()}


def _ids(nodes: list[str]) -> dict[str, str]:
    prefix = "node"
    while any(node.startswith(prefix) for node in nodes):
        prefix += "_"
    return {node: f"{prefix}{index}" if _UNFIT.search(node) else node for index, node in enumerate(nodes)}


def _edge(a: str, b: str, attributes: Any, directed: bool) -> Edge:
    def end(key: str, drawn: bool) -> End:
        tip = attributes.get(key) if drawn else "none"
        return next((end for end in TIPS if TIPS[end] == tip), End.ARROW)

    way = attributes.get("dir") or ("forward" if directed else "none")
    return between(
        a, end("arrowtail", way in ("back", "both")), end("arrowhead", way in ("forward", "both")), b
    )
