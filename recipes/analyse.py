"""What does my own table say about a causal question, and how far can I trust it?

    python recipes/analyse.py trial.csv --graph "age -> drug -> cured <- age" \\
        --query "P(cured=yes | do(drug=new))"

Reads a CSV, TSV, Excel or Parquet file, tests the graph against it (or discovers one), answers the
question, and writes it all to one HTML report.
"""

import argparse
import os
import sys
from pathlib import Path

import causalkit as ck

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("table", type=Path, help="a .csv, .tsv, .xlsx or .parquet file")
parser.add_argument("--query", required=True, help='a question, such as "P(Y | do(X=1))"')
parser.add_argument("--out", type=Path, default="report.html", help="where the report goes (%(default)s)")
nodes = parser.add_mutually_exclusive_group()
nodes.add_argument("--graph", help="arrows, or a file that holds them; left out, a graph is discovered")
nodes.add_argument("--columns", nargs="+", help="the columns to discover a graph among (all of them)")
nodes.add_argument("--drop", nargs="+", default=[], help="columns to leave out, such as an identifier")
parser.add_argument("--types", nargs="+", default=[], metavar="COLUMN=TYPE", help="discrete or continuous")
parser.add_argument("--counts", help="the column that says how often each row occurred")
parser.add_argument("--skip", type=int, help="the number of lines above the column names")
parser.add_argument("--missing", nargs="+", help="words or numbers that stand for an empty cell")
reading = ["decimal", "thousands", "encoding", "sheet"]
for option in reading:
    parser.add_argument(f"--{option}", help="as in ck.read_table")
if not sys.argv[1:]:
    sys.exit(parser.print_help())
args = parser.parse_args()
spelling = {option: value for option in [*reading, "skip", "missing"] if (value := vars(args)[option])}
typing = {"types": dict(pair.rpartition("=")[::2] for pair in args.types), "counts": args.counts}

try:
    query = ck.parse(args.query)
    in_file = args.graph and os.path.isfile(args.graph)  # noqa: PTH113 (Path raises on long text)
    text = Path(args.graph).read_text(encoding="utf-8-sig") if in_file else args.graph
    graph = ck.Graph(text) if text else None
    columns = graph.observed if graph else args.columns

    # Your data goes here.
    data = ck.read_table(args.table, columns and [*columns, *filter(None, [args.counts])], **spelling)
    if unknown := [name for name in args.drop if name not in data]:
        sys.exit(f"There is no column {unknown[0]!r} to drop. The columns are {', '.join(data)}.")
    data = data.drop(columns=args.drop)

    graph = graph or ck.discover(data, **typing)
    tests = ck.falsify(graph, data, **typing)
    model = ck.Model(graph).fit(data, **typing)
    answer = model.query(query)
    if not text:
        answer = answer.noting(flags=["The graph was discovered from these rows, and may be wrong."])
    if tests.refuted:
        answer = answer.noting(flags=["The data contradict the graph, so this may be wrong: see its tests."])

    drawn = answer.plots if answer.identified else []
    sections = {
        "Answer": [answer, answer.plot() if answer.identified or answer.bounds else None],
        "Graph" if text else "Discovered graph": [graph, str(graph)],
        "Tests of the graph": tests,
        "Diagnostics": [*map(answer.plot, drawn), model],
    }
    ck.write_report(args.out, f"{args.query} in {args.table.name}", sections)
except UnicodeDecodeError:
    sys.exit(f"{args.graph} is not UTF-8 text. Save it again with that encoding.")
except ck.CausalKitError as error:
    sys.exit(f"{error} (Here name=value is --name value, and --drop leaves a column out: see --help.)")
print(answer, f"The report is in {args.out}.", sep="\n")
