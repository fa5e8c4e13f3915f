"""From cells to Markdown, HTML, PDF, CSV and LaTeX. In all of them, a user's text stays text."""

import csv
import re
import shutil
import subprocess
from html import escape, unescape

import nbformat
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tansig.errors import InputError
from tansig.files import safe_name, write_file
from tansig.study.kernel import Executor
from tansig.study.report import display
from tansig.study.report.assembly import report_files
from tansig.study.report.cells import cells_of, flat

ODD = ["<b>", "$5 to $10", "=1+1", "a/b", "{x}", "#let", "a|b", r"\emph{x}", "[1]", "*a*", "50% & more"]
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


SHOWN = """
import numpy as np
import pandas as pd
from tansig.plots.style import new_figure
from tansig.study.report.display import Show

show = Show(out)
odd = pd.DataFrame({"=1+1": ODD, "<b>": -np.arange(1, 12) / 3, "mixed": [-1] + ["miss"] * 10})
wide = {f"A long heading {k}": [f"0.{row}{k:03} (0.1 to 0.2)" for row in range(23)] for k in range(12)}
show.heading("Title <b>", level=1)
show.heading("#let <b>")
show.text("f00d" * 60, lead="$5 to $10")
show.bullets(ODD)
show.table(odd, "50% of <b>", "a/b")
show.table(pd.DataFrame(wide), "Wide", "wide")
show.table(odd[:0], "Empty", "empty")
show.figure(new_figure()[0], 'A "<b>" figure', "a (b)")
"""
PICKED = """
from tansig.plots.style import new_figure
from tansig.study.report.display import Show

for plot in "roc", "gradient":
    Show("", False, "data", {!r}).figure(new_figure(title=plot)[0], "Not for the report", plot)
"""
WRITTEN = """
---

1. A *numbered* `item` with a [link](#part-1)
   - and a nested one

> A ~~quote~~ <script>alert(1)</script> ![elsewhere](picture.png)

| typed | table |
|---|--:|
| by hand | 7 |
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, tagged = tmp_path_factory.mktemp("report"), {"tags": ["report"]}
    code, markdown = nbformat.v4.new_code_cell, nbformat.v4.new_markdown_cell
    cells = [
        code("out = ''\nODD = []", metadata={"tags": ["parameters"]}),
        code(SHOWN, metadata=tagged),
        markdown(WRITTEN, metadata=tagged),
        markdown("Not for the report"),
        code("print('Not for the report')"),
        code(
            "print('printed ``` words'); import warnings; warnings.warn('Not for the report')",
            metadata=tagged,
        ),
        code("odd.groupby('mixed').agg({'<b>': ['min', 'size']}).rename(index=str)", metadata=tagged),
        code("odd.plot()", metadata=tagged),
        code(PICKED.format("<b>first"), metadata={"tags": ["picker"]}),
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "a.ipynb")
    second = [code(PICKED.format("second"), metadata={"tags": ["picker"]})]
    nbformat.write(nbformat.v4.new_notebook(cells=second, metadata=kernel), folder / "b.ipynb")
    with Executor() as executor:
        executed, error = executor.execute(folder / "a.ipynb", {"out": str(folder), "ODD": ODD})
        more, other_error = executor.execute(folder / "b.ipynb", {})
    assert not error + other_error
    for name, content in report_files([executed, more]).items():
        write_file(folder / name, content)
    return folder / "reports"


def pdf_text(report, mode="-layout"):
    return subprocess.check_output(["pdftotext", mode, report / "report.pdf", "-"], encoding="utf-8")


@needs("pdftotext")
def test_tagged_cells_reach_every_format_and_no_others(report):
    page, markdown = ((report / name).read_text(encoding="utf-8") for name in ("report.html", "README.md"))
    for text in (page, markdown, pdf_text(report)):
        for words in (
            "numbered",
            "a nested one",
            "quote",
            "by hand",
            "printed ``` words",
            "-3.667",
            "Table 3.",
        ):
            assert words in text
        assert "Not for the report" not in text and "Axes" not in text
    assert "<ol><li><p>A <em>numbered</em> <code>item</code>" in page
    assert "&lt;b&gt; min</th>" in page
    assert page.count("<img") == 2 + 4 and (report.parent / "figures" / "unnamed" / "2.png").is_file()


def odd_table(report, suffix):
    return (report / "tables" / (safe_name("a/b") + suffix)).read_text(encoding="utf-8-sig")


@settings(max_examples=200)
@given(st.text("ab1 \\`*_[]()<>#|$~&;!-+=.:\n", max_size=12).filter(str.strip))
@example("1. x")
@example("---")
@example("&amp;")
def test_any_text_survives_markdown(text):
    shown, show = [], display.Show()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(display, "display", lambda bundle, raw: shown.append(bundle["text/markdown"]))
        show.heading(text)
        show.text(text)
        show.bullets([text])
        show.table(pd.DataFrame({text: [text]}), "")
        show.text("more", lead=text)
    page, led = MARKDOWN.render("\n\n".join(shown)), MARKDOWN.render(shown[-1])
    for tag in ("h2", "p", "li", "th", "td", "strong"):
        inside = re.search(rf"<{tag}(?: [^>]*)?>(.*?)</{tag}>", led if tag == "strong" else page)[1]
        assert "<" not in inside
        assert unescape(inside).split() == text.split()


def test_markdown_links_its_figure_relatively(report):
    page = MARKDOWN.render((report / "README.md").read_text(encoding="utf-8"))
    assert f'<img src="../figures/{safe_name("a (b)")}.png"' in page
    assert "<strong>$5 to $10</strong> f00d" in page
    assert '<strong>second</strong>: <a href="../figures/data/second/roc.png">roc</a>' in page
    assert (report.parent / "figures" / "data" / "second" / "roc.png").is_file()


def test_the_page_loads_nothing_and_keeps_text(report):
    page = (report / "report.html").read_text(encoding="utf-8")
    assert not re.search(r"<b>|<script|url\(|@import", page)
    assert {link[0] for link in re.findall(r'(?:src|<link [^>]*href)="(data:|.)', page)} == {"d"}
    assert all(f">{escape(text)}</td>" in page for text in ODD)
    assert 'class="number">-0.3333<' in page


@pytest.mark.browser
@needs("chromium")
def test_on_a_phone_a_reader_picks_enlarges_and_keeps_the_row_labels(report):
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page, requests = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
        page.goto((report / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        def picked():
            return page.locator(".picker img:visible").evaluate_all("all => all.map(image => image.alt)")

        assert picked() == ["<b>first: roc", "<b>first: gradient"]
        page.get_by_text("second", exact=True).click()
        assert picked() == ["second: roc", "second: gradient"]

        image, widths = page.locator(".picker img:visible").first, []
        assert image.evaluate("image => image.naturalWidth") > 0
        for _ in range(2):
            image.click(position={"x": 50, "y": 50})
            widths.append(image.bounding_box()["width"])
        assert widths[0] > 2 * 390 > 390 > widths[1]

        wide = page.locator(".scroll").nth(1)
        wide.evaluate("box => box.scrollLeft = 500")
        first, second = (wide.locator("td").nth(at).bounding_box()["x"] for at in (0, 1))
        assert second < 0 < first
        assert [scheme for scheme in requests if scheme != "data"] == ["file"]
        browser.close()


def test_csv_is_safe_and_exact(report):
    header, *rows = csv.reader(odd_table(report, ".csv").splitlines())
    assert header[0] == rows[2][0] == "'=1+1"
    assert [float(cell) for cell in rows[0][1:]] == [-1 / 3, -1]


def test_latex_escapes(report):
    source = odd_table(report, ".tex")
    for escaped in (
        r"\$5 to \$10",
        r"\#let",
        r"\{x\}",
        r"\textbackslash{}emph",
        r"50\% \& more",
        "& -0.3333 &",
    ):
        assert escaped in source


@needs("pdftotext")
def test_the_pdf_keeps_text_and_every_cell_inside_the_margins(report):
    text = pdf_text(report)
    assert all(text.count(words) >= 2 for words in ODD)
    assert all(f"0.{row}{k:03}" in text for row in range(23) for k in range(12))
    for page in pdf_text(report, "-bbox").split("<page ")[1:]:
        width = float(re.match(r'width="([\d.]+)"', page)[1])
        assert max(map(float, re.findall(r'xMax="([\d.]+)"', page))) < width - 55


@needs("pdflatex")
def test_the_latex_compiles(report, tmp_path):
    if subprocess.run(["kpsewhich", "adjustbox.sty"], capture_output=True).returncode:
        pytest.skip("LaTeX lacks adjustbox")
    tables = "".join(path.read_text(encoding="utf-8") for path in (report / "tables").glob("*.tex"))
    source = (
        r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}" + tables + r"\end{document}"
    )
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, text=True)
    assert "Overfull" not in log


def test_cells():
    frame = pd.DataFrame({"n": [1200, 3], "x": [np.inf, np.nan], "p": [0.5, -0.25], "ok": [True, False]})
    table = cells_of(frame, {"p": "{:.0%}"})
    assert table.rows == [("1,200", "∞", "50%", "yes"), ("3", "\N{EN DASH}", "-25%", "no")]
    assert table.numeric == [True, True, True, False]
    with pytest.raises(InputError, match="'q'"):
        cells_of(frame, {"q": "{}"})


def test_an_index_is_shown_unless_it_only_numbers_the_rows():
    frame = pd.DataFrame({"seed": [4, 2], "name": ["a", "b"]})
    assert list(flat(frame[::-1])) == list(flat(frame.set_index("seed"))) == ["seed", "name"]
    assert flat(frame["seed"].set_axis(["x", "y"])).to_numpy().tolist() == [["x", 4], ["y", 2]]


@given(st.lists(st.text(max_size=80) | st.sampled_from([*ODD, "a-b", "..", "CON", "-x"]), unique=True))
def test_safe_names_are_plain_and_distinct(texts):
    names = [safe_name(text) for text in texts]
    assert len(set(names)) == len(texts)
    assert all(
        re.fullmatch(r"\w[\w-]*", name) and name != "CON" and len(name.encode()) < 210 for name in names
    )
    assert safe_name("normalized-adaptive") == "normalized-adaptive"
