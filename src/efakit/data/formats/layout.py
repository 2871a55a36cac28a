"""Where the header and the answers lie in a grid of cells."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd

from efakit.core.arrays import numbered
from efakit.core.errors import DataError
from efakit.core.notes import Note, counted
from efakit.data.cells import is_units, is_words, number, tidy
from efakit.data.cleaning.roles import name_key, platform_of
from efakit.data.cleaning.scales import is_known_answer
from efakit.data.faults import RowError
from efakit.data.formats.headings import merged_names
from efakit.data.options import ReadOptions
from efakit.data.table import Grid, RawTable, from_frame

_SAMPLE = 50
_MONKEY_KINDS = ("response", "open-ended response")
_MONKEY_IDS = ("respondentid", "collectorid")


def filled(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


@dataclass(frozen=True, kw_only=True)
class Header:
    names: list[str]
    rows: int  # above the answers, titles included
    labels: dict[str, str]
    is_headed: bool
    notes: tuple[Note, ...]

    def over(self, body: pd.DataFrame) -> RawTable:
        table = from_frame(body)
        table.labels, table.notes = dict(self.labels), list(self.notes)
        table.is_headed = self.is_headed
        return table


def header_of(grid: Grid, request: ReadOptions, spaced: bool) -> Header:
    """What stands above the answers, from the first rows that are not empty, or from all."""
    start, notes, is_headed = _title_rows(grid, spaced), [], True
    if not spaced and (merged := _two_rows(grid, start)):
        names, body = merged
        notes.append(Note("two_headings", "The columns are named from two rows of headings."))
    elif _is_header(grid[start:]):
        names, body = [" ".join(cell.split()) for cell in grid[start]], grid[start + 1 :]
        rows = body[: len(body) - _remarks(body, len(names) + 1)]
        if rows and all(len(row) == len(names) + 1 for row in rows) and any(r[-1] for r in rows):
            names.insert(0, "")  # R writes no heading above row names
    else:
        body, is_headed = grid[start:], False
        names = list(numbered("x", Counter(map(len, body)).most_common(1)[0][0]))
        notes.append(Note("no_header", "The file has no header, so its columns are x1, x2, …"))
    names, labels, body = _with_wording(names, body)
    if len(body) > 1 and is_units(body[0]) and not _is_declared(body[0], names, request):
        notes.append(Note("units_row", "Left out the row of units or dashes under the header."))
        body = body[1:]
    return Header(
        names=names, rows=len(grid) - len(body), labels=labels, is_headed=is_headed, notes=(*notes,)
    )


def _two_rows(grid: Grid, start: int) -> tuple[list[str], Grid] | None:
    """The names and the body under merged headings, which are sparse enough to pass for a title."""
    for top in range(max(0, start - 1), min(start + 1, len(grid) - 2)):
        upper, lower, *below = grid[top : top + _SAMPLE]
        has_spans = len(upper) < len(lower) or len(set(upper)) < len(upper)
        if has_spans and not platform_of(upper) and (names := merged_names(upper, lower, below)):
            return names, grid[top + 2 :]
    return None


def _is_declared(row: list[str], names: list[str], request: ReadOptions) -> bool:
    """Whether a row of dashes holds answers, as on a scale from -- to ++."""
    pairs = zip(names, map(tidy, row), strict=False)
    return any(cell in scale for name, cell in pairs for scale in request.scales_for(name))


def _title_rows(grid: Grid, spaced: bool) -> int:
    widest = max(map(filled, grid[:_SAMPLE]))
    usual = Counter(map(len, grid[:_SAMPLE])).most_common(1)[0][0]
    for position, row in enumerate(grid[:-1]):
        sparse = filled(row) <= max(1, min(widest / 2, 3)) and widest > filled(row)
        apart = (spaced and len(row) not in (usual, usual - 1)) or row[0].startswith("# ")
        if platform_of(row) or not any(map(is_words, row)) or not (sparse or apart):
            return position
    return 0


def _is_header(grid: Grid) -> bool:
    cells = [tidy(cell) for cell in grid[0] if cell.strip()]
    if sum(map(is_words, cells)) >= len(cells) / 2:
        return not (len(set(cells)) < len(cells) and all(map(is_known_answer, cells)))
    # Items may be headed by their numbers, which rise and run past the answers.
    numbers = [value for cell in cells if (value := number(cell)) is not None]
    rising = all(a < b for a, b in pairwise(numbers)) and all(n.is_integer() for n in numbers)
    if len(numbers) < 3 or not rising:
        return False
    headed = is_words(grid[0][0]) and not any(is_words(row[0]) for row in grid[1:3])
    counting = numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(numbers) - 1
    unseen = all(cells[-1] != tidy(row[-1]) for row in grid[1:])
    return headed or len(numbers) >= 8 or (counting and unseen and len(grid) > 10)


def _with_wording(names: list[str], body: Grid) -> tuple[list[str], dict[str, str], Grid]:
    """Take the further header rows of a survey platform's export off the body."""
    platform = platform_of(names)
    parts_at = _second_header(names, body) if platform == "SurveyMonkey" else None
    if parts_at is None and body and _are_kinds_of_question(body[0]):
        parts_at = 0  # its columns of IDs were deleted
    body = body[parts_at:]
    second = [" ".join(cell.split()) for cell in body[0]] if body else []
    second += [""] * (len(names) - len(second))
    labels = {}
    if parts_at is not None:
        question, stems = "", []
        for name in names:
            stems.append(name or question)
            question = "" if name_key(name) in _MONKEY_IDS else stems[-1]
        parts = ["" if tidy(p) in _MONKEY_KINDS else p for p in second]
        repeats = Counter(parts)
        wording = [" - ".join(filter(None, pair)) for pair in zip(stems, parts, strict=False)]
        names = [p if p and repeats[p] == 1 else w for p, w in zip(parts, wording, strict=False)]
        labels, body = dict(zip(names, wording, strict=True)), body[1:]
    elif body and _is_wording(second, body[1:]):
        names = [name or wording for name, wording in zip(names, second, strict=False)]
        labels, body = dict(zip(names, second, strict=False)), body[1:]
        if tidy(second[0]) == "responseid" and names[0] == "V1":  # old Qualtrics exports
            names = [labels[n] if re.fullmatch(r"V\d+", n) else n for n in names]
    elif platform == "Google Forms":
        labels = {name: name for name in names[1:]}
    if body and any(re.match(r"""\{['"]ImportId""", cell) for cell in body[0]):
        body = body[1:]
    return names, {name: label for name, label in labels.items() if label}, body


def _are_kinds_of_question(row: list[str]) -> bool:
    return "Response" in row and 2 * sum(tidy(cell) in _MONKEY_KINDS for cell in row) > filled(row)


def _second_header(names: list[str], body: Grid) -> int | None:
    """Where SurveyMonkey's row of sub-questions lies: it has words, but no respondent."""
    column = list(map(name_key, names)).index(_MONKEY_IDS[0])
    for position, (row, below) in enumerate(pairwise(body[:_SAMPLE])):
        if filled(row) == 1 and is_words(row[0]):
            continue  # a title or a remark
        respondent, following = ("".join(r[column : column + 1]).strip() for r in (row, below))
        if "" in names and is_words(respondent) and following.isdigit():
            raise DataError(
                f"The two header rows do not line up: {respondent!r} stands under "
                f"{names[column]}. Move whole columns, with both header rows, or export again."
            )
        return position if not respondent and any(map(is_words, row)) else None
    return None


def _is_wording(row: list[str], below: Grid) -> bool:
    """Whether a row holds questions: words that differ, and that nobody gives as an answer."""
    words = {cell for cell in set(row) if is_words(cell)}
    digits = any(map(tidy, set(row) - words))
    needed = len(row) * (0.8 if digits else 0.5)
    if not below or len(words) <= needed:
        return False
    answers = {tidy(cell) for each in below[:_SAMPLE] for cell in each}
    return sum(not is_known_answer(w) for w in set(map(tidy, words)) - answers) > needed


def _remarks(body: Grid, width: int) -> int:
    """How many last rows are of another length, and start with a word unlike the rows above."""
    count = 0
    for row in reversed(body[1:]):
        if len(row) == width or not is_words(row[0]) or any(map(str.isdigit, row[0])):
            break
        if is_known_answer(tidy(row[0])):
            break
        count += 1
    is_named = count > 0 and body[-count - 1][0].isalpha() and is_words(body[-count - 1][0])
    # Among named rows, a name and some numbers are a row that lacks a cell.
    return 0 if is_named and not all(map(_is_prose, body[-count:])) else count


def _is_prose(row: list[str]) -> bool:
    return sum(map(is_words, row)) > len(row) / 2


def squared(body: Grid, names: list[str], spaced: bool) -> pd.DataFrame:
    """The rows at the header's width. `spaced` rows cannot have gaps, but for remarks below."""
    width = len(names)
    answers = len(body) - _remarks(body, width) if spaced else len(body)
    body = [*body[:answers], *([" ".join(r)] if _is_prose(r) else r for r in body[answers:])]
    for position, row in enumerate(body):
        if len(row) == width:
            continue
        if filled(row[width:]) or (spaced and position < answers):
            raise RowError(
                "Row ",
                position,
                f" of the answers, which starts with {row[0]!r}, has "
                f"{counted(len(row), 'cell')}, but the header has {width}. Look for a stray or "
                "missing separator, and mark a missing answer with NA.",
            )
        body[position] = row[:width] + [""] * (width - len(row))
    return pd.DataFrame(body, columns=range(width), dtype=object).set_axis(names, axis=1)
