"""One table, for a page, a terminal, a spreadsheet or a paper."""

import re
from dataclasses import dataclass
from pathlib import Path

from gunspot.base.files import write_csv, write_text

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "<": "$<$",
    ">": "$>$",
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
}


@dataclass(frozen=True)
class Number:
    """A value that stays a number in a spreadsheet, and is rounded for reading."""

    value: float
    style: str = ".2f"

    def __str__(self) -> str:
        return format(self.value, self.style)


Cell = str | int | Number | None


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""

    @property
    def text_rows(self) -> list[list[str]]:
        return [["" if cell is None else str(cell) for cell in row] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """Per column, whether it is set to the right."""
        return [
            not any(isinstance(row[i], str) for row in self.rows) for i in range(len(self.columns))
        ]

    def save(self, stem: Path) -> None:
        """Write `stem`.csv and `stem`.tex."""
        values = (
            [cell.value if isinstance(cell, Number) else cell for cell in row] for row in self.rows
        )
        write_csv(
            stem.with_suffix(".csv"),
            self.columns,
            (dict(zip(self.columns, row, strict=True)) for row in values),
        )
        write_text(stem.with_suffix(".tex"), self.latex())

    def latex(self) -> str:
        """It needs the packages booktabs and graphicx."""

        def line(cells: list[str]) -> str:
            return " & ".join(map(_escaped, cells)) + r" \\"

        alignment = "".join("r" if numeric else "l" for numeric in self.numeric)
        return "\n".join(
            [
                r"\begin{table}",
                r"\centering",
                rf"\caption{{{_escaped(f'{self.title}. {self.note}'.strip())}}}",
                r"\resizebox{\linewidth}{!}{%",
                rf"\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                line(self.columns),
                r"\midrule",
                *map(line, self.text_rows),
                r"\bottomrule",
                r"\end{tabular}}",
                r"\end{table}",
                "",
            ]
        )


def percent(fraction: float | None, style: str = ".2f") -> Number | None:
    return None if fraction is None else Number(round(100 * fraction, 6), style)


def _escaped(text: str) -> str:
    return re.sub("|".join(map(re.escape, _LATEX)), lambda match: _LATEX[match[0]], text)
