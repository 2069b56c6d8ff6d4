"""LaTeX tables in the booktabs style."""

import re
from collections.abc import Sequence

from sikia.backends.reports.formatting import sanitise_label

LATEX_PREAMBLE = "% Needs \\usepackage{booktabs}\n"
_LATEX_ESCAPES = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these two would be parsed as arguments of the preceding line break.
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "±": r"$\pm$",
}
_MINUS_SIGN_PATTERN = re.compile(r"(?<![\w-])-(?=[0-9])")


def render_latex_table(
    caption: str, headers: Sequence[str], rows: Sequence[Sequence[object]], label_column_count: int = 1
) -> str:
    """Return a `table` environment with every cell escaped.

    The first `label_column_count` columns are left-aligned, and the numeric columns after them are right-aligned.
    """
    alignment = "l" * label_column_count + "r" * (len(headers) - label_column_count)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escape_latex(caption)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _render_row(headers),
        r"\midrule",
        *map(_render_row, rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _render_row(cells: Sequence[object]) -> str:
    return " & ".join(_escape_latex(str(cell)) for cell in cells) + r" \\"


def _escape_latex(text: str) -> str:
    escaped = "".join(_LATEX_ESCAPES.get(char, char) for char in sanitise_label(text))
    return _MINUS_SIGN_PATTERN.sub("$-$", escaped)
