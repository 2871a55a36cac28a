"""Two rows of headings, of which the first names scales and the second their items."""

from itertools import pairwise

from efakit.data.cells import is_words, tidy
from efakit.data.cleaning.scales import is_known_answer
from efakit.data.table import Grid

_FEWEST_ITEMS = 4
_FEWEST_SCATTERED = 8  # so many different numbers are not one person's ratings


def merged_names(upper: list[str], lower: list[str], below: Grid) -> list[str] | None:
    """The columns' names, if `upper` has headings that each span several cells of `lower`."""
    width = max(len(upper), len(lower))
    upper, lower = (
        [" ".join(c.split()) for c in row] + [""] * (width - len(row)) for row in (upper, lower)
    )
    spans = _spans(upper, lower)
    inside = {j: upper[span[0]] for span in spans for j in span}
    beside = [cell for j, cell in enumerate(lower) if cell and j not in inside]
    # A lone heading in the corner is a title.
    if len(inside) < max(_FEWEST_ITEMS, len(beside)) or not any(upper[1:]) or not below:
        return None
    if not all(map(is_words, [*inside.values(), *beside])):
        return None
    parts = [[lower[j] for j in span] for span in spans]
    if not _are_item_numbers(parts) and not _are_item_names(parts, below):
        return None
    items = [lower[j] for j in inside]
    stand_alone = len(set(items)) == len(items) and all(map(is_words, items))
    return [
        f"{inside[j]} {cell}" if j in inside and not stand_alone else cell or upper[j]
        for j, cell in enumerate(lower)
    ]


def _spans(upper: list[str], lower: list[str]) -> list[list[int]]:
    """A merged cell is saved as its text and then blanks, or as its text in every column."""
    spans: list[list[int]] = []
    for j, (heading, part) in enumerate(zip(upper, lower, strict=True)):
        if part and spans and spans[-1][-1] == j - 1 and heading in ("", upper[spans[-1][0]]):
            spans[-1].append(j)
        elif part and heading:
            spans.append([j])
    return [span for span in spans if len(span) > 1]


def _are_item_numbers(parts: Grid) -> bool:
    if not all(cell.isdecimal() for part in parts for cell in part):
        return False
    numbers = [list(map(int, part)) for part in parts]
    flat = [number for part in numbers for number in part]
    if len(flat) >= _FEWEST_SCATTERED and len(set(flat)) == len(flat):
        return all(part == sorted(part) for part in numbers)
    starts = [1, *(part[-1] + 1 for part in numbers[:-1])]
    return all(
        part[0] in (1, start) and all(b == a + 1 for a, b in pairwise(part))
        for part, start in zip(numbers, starts, strict=True)
    )


def _are_item_names(parts: Grid, below: Grid) -> bool:
    if not all(all(map(is_words, part)) and len(set(part)) == len(part) for part in parts):
        return False
    names = {tidy(cell) for part in parts for cell in part}
    given = {tidy(cell) for row in below for cell in row}
    answers = {name for name in names if name in given or is_known_answer(name)}
    return len(answers) <= len(names) / 4
