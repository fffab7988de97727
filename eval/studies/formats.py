"""Tables as Markdown, LaTeX and CSV. Names from users' files stay text in each."""

import re
from collections.abc import Callable

import pandas as pd

from .tables import Printed

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}"} | {c: f"\\{c}" for c in "&%$#_{}"}


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def markdown(table: Printed) -> str:
    heading, *rows = _cells(table, markdown_text)
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, ["---"] * len(heading), *rows))


def latex(table: Printed, caption: str) -> str:
    """Needs the booktabs package."""
    heading, *rows = (" & ".join(row) + r" \\" for row in _cells(table, latex_text))
    columns = "l" + "r" * (len(_cells(table, str)[0]) - 1)
    title = latex_text(f"{table.title.rstrip('?')}. {caption}")
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{title}}}", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    return "\n".join([*lines, heading, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    inert = frame.replace(r"^(?![-+]?[\d.]+$)(?=[-=+@\t\r])", "'", regex=True)
    return inert.to_csv(index=False, float_format="%.5g", lineterminator="\n")


def _cells(table: Printed, escape: Callable[[str], str]) -> list[list[str]]:
    columns = list(dict.fromkeys(column for row in table.rows for column in row))
    return [[*map(escape, columns)], *([escape(row.get(column, "-")) for column in columns] for row in table.rows)]
