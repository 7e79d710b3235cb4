"""Telling a file's header and data from the titles, units and totals around them."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from statistics import median

from hardy._errors import InputError
from hardy._findings import Finding
from hardy._words import agree, count, join, quote
from hardy.tables._cells import NUMBER_MARKERS
from hardy.tables._rows import Row

HEAD_ROWS = 200
FOOTER_ROWS = 10
FIGURE = re.compile(r"\W*\d[\d\W]*(?:[eET][\d\W]+Z?)?")  # a number, date or time
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


def split_header(
    rows: Iterator[Row], header_row: int | None, notes: list[Finding]
) -> tuple[list[str], Iterator[Row]]:
    """Return the column names, blank if there is no header, and the data rows, all equally wide.

    Every row that is not blank and is left out or padded is added to `notes`.
    """
    rows = (row for row in rows if "".join(row[1]).strip())
    head = list(islice(rows, HEAD_ROWS + (header_row or 0)))
    if not head:
        return [], rows
    body = _Body([cells for _, cells in head])
    at = body.find_header([line for line, _ in head]) if header_row is None else None
    if header_row:
        at = next((i for i, (line, _) in enumerate(head) if line == header_row), None)
        if at is None:
            raise InputError(f"Line {header_row} is empty; give --header-row the header's line.")

    if at is None:
        header, start = [""] * body.width, 0 if header_row == 0 else body.first_full_row()
        _note_skipped(head[:start], "above the table", notes)
        if header_row is None:
            message = (
                "No header was found, so the columns are called column_1, column_2 and so on; "
                "--header-row names the line that holds one."
            )
            notes.append(Finding("no-header", "info", message))
    else:
        header, start = head[at][1], at + 1
        _note_skipped(head[:at], "above the header", notes)
        if start < len(head) - 1 and body.holds_units(head[start][1]):
            _note_skipped(head[start : start + 1], "of units below the header", notes)
            start += 1
        if all(len(cells) == len(header) + 1 and cells[-1].strip() for _, cells in head[start:]):
            header = ["", *header] if head[start:] else header  # R leaves row names unnamed
    data = _without_footer(chain(head[start:], rows), body, notes)
    return header, _squared(data, header, notes)


class _Body:
    """What data rows look like, judged from the later half of a file's first rows."""

    def __init__(self, head: list[list[str]]) -> None:
        self.head = [[cell.strip() for cell in cells] for cells in head]
        later = self.head[(len(head) + 1) // 2 :] or self.head
        self.width = max(Counter(map(len, later)).items(), key=lambda item: item[::-1])[0]
        self.usual = median(map(_filled, later))
        self.seen = Counter(cell for cells in self.head for cell in enumerate(cells))
        self.figures: set[int] = set()
        self.repeating: set[int] = set()
        for j in range(self.width):
            column = [cells[j] for cells in later if j < len(cells) and not _is_gap(cells[j])]
            if 2 * sum(bool(FIGURE.fullmatch(cell)) for cell in column) > len(column):
                self.figures.add(j)
            elif column and 2 * len(set(column)) <= len(column):
                self.repeating.add(j)

    def find_header(self, lines: list[int]) -> int | None:
        """Return the position of the most header-like row above the first row of data."""
        merit: dict[int, tuple[int, int]] = {}
        for i, cells in enumerate(self.head):
            if self.is_full(cells):
                as_header, as_data = self._votes(cells)
                if as_data > as_header:
                    break
                merit[i] = as_header, _filled(cells)
        best = [i for i in merit if merit[i] == max(merit.values())]
        if len(best) > 1 and self._words_among_figures(self.head[best[1]]):
            raise InputError(
                f"Lines {lines[best[0]]} and {lines[best[1]]} could each be the header; "
                "name the right one with --header-row."
            )
        return best[0] if best else None

    def first_full_row(self) -> int:
        return next(
            (i for i, row in enumerate(self.head) if self.is_full(row) or self._votes(row)[1]), 0
        )

    def is_full(self, cells: list[str]) -> bool:
        unnamed_index = not cells[0] and _filled(cells) == self.usual - 1
        return 2 * _filled(cells) > self.usual or unnamed_index

    def holds_units(self, cells: list[str]) -> bool:
        cells = [cell.strip() for cell in cells]
        return bool(self._words_among_figures(cells)) and not self._votes(cells)[1]

    def is_footer(self, cells: list[str]) -> bool:
        j, first = next((j, cell.strip()) for j, cell in enumerate(cells) if cell.strip())
        if self.width > 1 and _filled(cells) == 1 and j == 0:
            return not FIGURE.fullmatch(first) and (len(cells) == 1 or 0 in self.figures)
        only_figures = all(FIGURE.fullmatch(c.strip()) or _is_gap(c) for c in cells[j + 1 :])
        is_total = TOTAL.fullmatch(first) and self.seen[j, first] <= 1 and _filled(cells) > 1
        return bool(is_total) and only_figures

    def _words_among_figures(self, cells: list[str]) -> int:
        return sum(
            j in self.figures and not _is_gap(cell) and not FIGURE.fullmatch(cell)
            for j, cell in enumerate(cells)
        )

    def _votes(self, cells: list[str]) -> tuple[int, int]:
        """Count the cells that suggest a header, and those that suggest data."""
        figures = [c for j, c in enumerate(cells) if j in self.figures and FIGURE.fullmatch(c)]
        if _counts_up(figures) and not _counts_up(
            [c for c in self.head[-1] if FIGURE.fullmatch(c)]
        ):
            return len(cells), 0  # years, wavelengths or positions as column names
        recur = [self.seen[j, c] > 1 for j, c in enumerate(cells) if j in self.repeating and c]
        return self._words_among_figures(cells) + recur.count(False), len(figures) + sum(recur)


def _counts_up(cells: list[str]) -> bool:
    if len(cells) < 2 or not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells):
        return False
    steps = {b - a for a, b in pairwise(map(float, cells))}
    if len(cells) == 2:
        return steps == {1} and 1900 <= float(cells[0]) <= 2100
    return min(steps) > 0 and (len(steps) == 1 or len(cells) >= 10)


def _is_gap(cell: str) -> bool:
    return cell.strip().lower() in NUMBER_MARKERS


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _without_footer(rows: Iterator[Row], body: _Body, notes: list[Finding]) -> Iterator[Row]:
    held = deque(islice(rows, FOOTER_ROWS))
    for row in rows:
        held.append(row)
        yield held.popleft()
    footer: list[Row] = []
    while held and body.is_footer(held[-1][1]):
        footer.insert(0, held.pop())
    _note_skipped(footer, "below the table", notes)
    yield from held


def _squared(rows: Iterator[Row], header: list[str], notes: list[Finding]) -> Iterator[Row]:
    width, named = len(header), max((j + 1 for j, name in enumerate(header) if name), default=0)
    short: list[int] = []
    repeats: list[Row] = []
    for line, cells in rows:
        if cells == header:
            repeats.append((line, cells))
            continue
        if len(cells) != width:
            if _filled(cells[width:]):
                raise InputError(
                    f"Line {line} has {len(cells)} cells but the table has {count(width, 'column')}"
                    "; put quotes around the cell that holds a separator, or set --separator or "
                    "--header-row."
                )
            if len(cells) < (named or width):
                short.append(line)
            cells = cells[:width] + [""] * (width - len(cells))
        yield line, cells
    _note_skipped(repeats, "repeating the header", notes)
    if short:
        message = (
            f"{count(len(short), 'row')} had too few cells ({_lines(short)}), so the last columns "
            f"count as missing there; check that {agree(len(short), 'it is', 'they are')} whole."
        )
        notes.append(Finding("short-rows", "warning", message, rows=len(short)))


def _note_skipped(rows: list[Row], where: str, notes: list[Finding]) -> None:
    if rows:
        text = quote(" ".join(filter(None, rows[0][1])))
        message = (
            f"{count(len(rows), 'line')} {where} {agree(len(rows), 'was', 'were')} not read as "
            f"data ({_lines([line for line, _ in rows])}: {text})."
        )
        notes.append(Finding("skipped-lines", "info", message, rows=len(rows)))


def _lines(lines: list[int]) -> str:
    return f"{agree(len(lines), 'line', 'lines')} {join(map(str, lines))}"
