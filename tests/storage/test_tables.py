"""Tables in files, and the recipe that turns one into a report."""

import re
import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import causalkit as ck
from tests.storage.examples import clinic

RECIPE = Path(__file__).parents[2] / "recipes" / "analyse.py"
CLEAN = "town,age,smoker,visits\nZürich,41.5,True,2\nNone,,False,0\nSão Paulo,1063.25,True,1\n"
TABLE = pd.DataFrame(
    {
        "town": ["Zürich", "None", "São Paulo"],
        "age": [41.5, None, 1063.25],
        "smoker": [True, False, True],
        "visits": [2, 0, 1],
    }
)
COMMAS = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": (CLEAN, {}),
    "semicolons": (CLEAN.replace(",", ";"), {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "windows": ("\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"), {}),
    "spaces": (CLEAN.replace(",", " , "), {}),
    "quotes": (re.sub("[^,\n]+", r'"\g<0>"', CLEAN), {}),
    "blank lines": ("\n" + CLEAN.replace("\n", "\n,,,\n,\n\n"), {}),
    "closing separators": (CLEAN.replace("\n", ",\n"), {}),
    "R": (CLEAN.replace(",,", ",NA,").replace("True", "TRUE").replace("False", "FALSE"), {}),
    "split accents": (CLEAN.replace("ü", "u\u0308"), {}),
    "decimal commas": (COMMAS, {"decimal": ","}),
    "grouped digits": (COMMAS.replace("1063", "1.063"), {"decimal": ",", "thousands": "."}),
    "a code for gaps": (CLEAN.replace(",,", ",-99,"), {"missing": "-99"}),
    "that code as a decimal": (COMMAS.replace(";;", ";-99,00;"), {"missing": -99, "decimal": ","}),
    "a spreadsheet's error": (CLEAN.replace(",,", ",#DIV/0!,"), {}),
    "a title": ("Trial, 2024\n\n" + CLEAN, {"skip": 2}),
    "another encoding": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
}
REFUSED = {
    "not UTF-8": (CLEAN.encode("cp1252"), "CSV UTF-8"),
    "UTF-16": (CLEAN.encode("utf-16-le"), "encoding="),
    "empty": ("", "no rows"),
    "names alone": ("town,age\n", "no rows"),
    "a title": ("Trial\n" + CLEAN, "skip="),
    "a padded title": ("Trial,,,\n" + CLEAN, "'Trial'.*skip="),
    "a long line": (CLEAN + "Bern,1,5,True,1\n", "line 5"),
    "a cut line": (CLEAN + "Bern,1", "'Bern,1' .* 2 of the 4"),
    "an open quote": (CLEAN + '"Bern,1,True,1\n', "one table"),
    "a total": (CLEAN + "Total,1104.75,,3\n", "'Total'"),
    "a note": (CLEAN + "Source: the clinic,,,\n", "a total or a note"),
    "two tables": (CLEAN + CLEAN, "repeats its column names"),
    "repeated names": (CLEAN.replace("visits", "age"), "2 columns are named 'age'"),
    "decimal commas": (COMMAS, "Column age.*decimal=','"),
    "a doubtful point": ("town;age\nBern;1.200\nBasel;950\n", "1.200, which reads in two ways"),
    "a doubtful point among tabs": ("town\tage\tdose\nBern\t1.200\t1,5\n", "reads in two ways"),
    "an error among labels": (CLEAN.replace("None", "#REF!"), "Column town.*'#REF!'"),
    "a title over semicolons": ("Trial\n" + COMMAS, "skip="),
    "a doubtful gap": (CLEAN.replace("None", "NA"), "Column town.*missing='NA'"),
    "codes": ("town,age\n01,1.5\n02,2.5\n", "Column town.*'discrete'"),
    "a slip": (CLEAN.replace("41.5", "?"), r"Column age.*'\?'"),
}


def written(folder, content):
    (path := folder / "table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("case", SAME)
def test_the_same_table_however_it_was_saved(case, tmp_path):
    content, options = SAME[case]
    pd.testing.assert_frame_equal(ck.read_table(written(tmp_path, content), **options), TABLE)


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_that_needs_a_guess_is_refused(case, tmp_path):
    content, message = REFUSED[case]
    with pytest.raises(ck.DataError, match=message):
        ck.Model("town; age").fit(ck.read_table(written(tmp_path, content)))


def test_numbers_come_back_to_the_last_bit(tmp_path):
    clinic().to_csv(path := tmp_path / "clinic.csv", index=False)
    pd.testing.assert_frame_equal(ck.read_table(path), clinic(), check_exact=True)


def test_columns_that_are_not_asked_for_do_not_matter(tmp_path):
    path = written(tmp_path, "town,age,notes\nNA,1,\nEU,2,\n")
    assert ck.read_table(path, ["age", "notes"])["age"].tolist() == [1, 2]
    assert ck.read_table(path, missing="")["town"].tolist() == ["NA", "EU"]


def test_excel_and_parquet(tmp_path):
    TABLE.to_parquet(tmp_path / "table.parquet")
    TABLE.to_excel(tmp_path / "table.xlsx", index=False, startrow=2, startcol=1)
    for name in ("table.parquet", "table.xlsx"):
        pd.testing.assert_frame_equal(ck.read_table(tmp_path / name), TABLE)
        (tmp_path / name).write_text(CLEAN)
        with pytest.raises(ck.DataError, match=f"Cannot read {name}"):
            ck.read_table(tmp_path / name)


def test_signs_within_column_names_do_not_separate(tmp_path):
    for header, row in (("a, kg;b, m", "1;2"), ('"a; kg","b; m"', "1,2"), ("a; kg,b", "1,2")):
        assert ck.read_table(written(tmp_path, f"{header}\n{row}\n")).to_numpy().tolist() == [[1, 2]]


def test_merged_cells_and_a_saved_index_are_columns_like_any_other(tmp_path):
    table = pd.DataFrame({"town": ["a", "a", "b", "b"], "year": [1, 2, 1, 2], "cost": [1.5, 2.5, 3.5, 4.5]})
    table.set_index(["town", "year"]).to_excel(tmp_path / "table.xlsx", startrow=2, startcol=1)
    table.set_index(["town", "year"]).to_parquet(tmp_path / "table.parquet")
    for name, options in (("table.xlsx", {"skip": 1, "decimal": ","}), ("table.parquet", {})):
        pd.testing.assert_frame_equal(ck.read_table(tmp_path / name, **options), table)


def test_an_option_that_cannot_apply_is_refused(tmp_path):
    TABLE.to_parquet(parquet := tmp_path / "table.parquet")
    text = written(tmp_path, CLEAN)
    for path, option, value in ((parquet, "missing", "-99"), (text, "sheet", "main"), (text, "skip", -1)):
        with pytest.raises(ck.DataError, match=f"{option}="):
            ck.read_table(path, **{option: value})


def test_a_report_shows_any_matplotlib_plot(tmp_path):
    figure = Figure(figsize=(1, 1))
    ck.write_report(path := tmp_path / "report.html", "Plots", {"Mine": [figure, figure.subplots()]})
    assert path.read_text().count("data:image/png") == 2


def test_a_workbook_of_several_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for name, rows in (("pilot", 2), ("main", 3)):
            TABLE.head(rows).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(ck.DataError, match="'pilot' and 'main'"):
        ck.read_table(path)
    assert len(ck.read_table(path, sheet="main")) == 3


@pytest.fixture
def analyse(tmp_path, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["analyse.py", "clinic.csv", "--query", *arguments])
        return runpy.run_path(str(RECIPE))["answer"], Path("report.html").read_text()

    monkeypatch.chdir(tmp_path)
    clinic().to_csv("clinic.csv", sep=";", encoding="utf-8-sig", lineterminator="\r\n")
    return run


def test_the_recipe_writes_one_self_contained_report(analyse):
    graph, query = "age -> dose -> cost <- age; town", "E[cost | do(dose=1)]"
    Path("graph.txt").write_text(graph, encoding="utf-8-sig")
    answer, page = analyse(query, "--graph", "graph.txt")
    assert answer.value == ck.Model(graph).fit(clinic()).query(query).value
    assert re.findall("<h2>(.*?)</h2>", page) == ["Answer", "Graph", "Tests of the graph", "Diagnostics"]
    assert f"{answer.value:.4g}" in page
    assert "<svg" in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert "<script" not in page


def test_the_recipe_discovers_a_graph_and_says_so(analyse):
    _, page = analyse("P(cured | do(dose=1))", "--columns", "town", "dose", "cured")
    assert "was discovered from these rows" in page


def test_the_recipe_warns_when_the_data_refute_the_graph(analyse):
    answer, _ = analyse("P(cured | do(dose=1))", "--graph", "dose; cured")
    assert "contradict" in answer.flags[-1]


def test_the_recipe_stops_with_a_message(analyse):
    with pytest.raises(SystemExit, match="Unnamed: 0 looks like an identifier"):
        analyse("P(cured)")
    with pytest.raises(SystemExit, match="no column 'twon' to drop"):
        analyse("P(cured)", "--drop", "twon")
    assert not Path("report.html").exists()
