"""A table as LaTeX, to `\\input` into a paper."""

import re

from tansig.study.report.cells import Cells, one_line

_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        **{character: f"{{{character}}}" for character in "[]*`"},  # These can join what comes before them.
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # Symbols that pdfLaTeX does not know as text
        **{"≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$"},
        **{"∞": r"$\infty$", "μ": r"$\mu$", "Δ": r"$\Delta$"},
        **{raised: f"$^{{{sign}}}$" for raised, sign in zip("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789", strict=True)},
        "\N{MINUS SIGN}": "$-$",
    }
)
_WRAP_BEYOND = 40  # characters


def to_latex(table: Cells, caption: str) -> str:
    layout = "".join(
        "r" if numeric else "p{16em}" if any(len(row[at]) > _WRAP_BEYOND for row in table.rows) else "l"
        for at, numeric in enumerate(table.numeric)
    )
    header, *rows = (" & ".join(map(_escape, row)) + r" \\" for row in (table.header, *table.rows))
    lines = [
        r"% Needs \usepackage{booktabs, adjustbox}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escape(one_line(caption))}}}",
        r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.85\textheight}",
        rf"\begin{{tabular}}{{{layout}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escape(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_ESCAPES))
