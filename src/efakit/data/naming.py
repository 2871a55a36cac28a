"""How users name columns: by name, number, range or pattern."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import groupby

from efakit.core.errors import OptionError, suggestion
from efakit.core.notes import listing

_MOST_COMMAS = 40  # in one name, or one range
_LONGEST_NAME = 40  # in an offer; past it, column numbers are easier to type


def distinct_names(names: list[str]) -> list[str]:
    """With a name for each column that has none, and "(2)" after the second of one name."""
    if "" in names:
        names = [name or f"column {j + 1}" for j, name in enumerate(names)]
    if len(taken := set(names)) == len(names):
        return names
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        distinct.append(f"{name} ({seen[name]})" if seen[name] > 1 else name)
    return distinct


def select(wanted: Iterable[str], names: Sequence[str], noun: str = "column") -> list[int]:
    """The positions that names, numbers, ranges and patterns pick, in the order given."""
    positions = {column: j for j, column in enumerate(names)}

    def position(entry: str) -> int | None:
        found = positions.get(entry, positions.get(entry := entry.strip()))
        if found is None and entry.isdecimal() and len(entry) < 9 and 0 < int(entry) <= len(names):
            return int(entry) - 1
        return found

    def exactly(entry: str) -> list[int]:
        if (found := position(entry)) is not None:
            return [found]
        for colon in re.finditer(":", entry):
            first, last = position(entry[: colon.start()]), position(entry[colon.end() :])
            if first is not None and last is not None:
                step = 1 if first <= last else -1
                return list(range(first, last + step, step))
        return []

    def matching(pattern: str) -> list[int]:
        return [j for j, column in enumerate(names) if fnmatchcase(column, pattern.strip())]

    def resolve(entry: str) -> Iterable[int]:
        parts = entry.split(",")
        if len(parts) > 1 and (found := exactly(entry) or matching(entry)):
            yield from found
            return
        while parts:
            # A comma may be part of a name, so the longest reading wins.
            for size in range(min(len(parts), _MOST_COMMAS), 0, -1):
                if found := exactly(",".join(parts[:size])):
                    break
            if not found and parts[0].strip() and not (found := matching(parts[0])):
                ends = parts[0].split(":")
                raise unknown(next((e for e in ends if position(e) is None), parts[0]), names, noun)
            yield from found
            del parts[:size]

    return list(dict.fromkeys(j for entry in wanted for j in resolve(entry)))


def unknown(name: str, names: Sequence[str], noun: str = "column") -> OptionError:
    return OptionError(
        f"Unknown {noun} {name.strip()!r}.{suggestion(name, names)} The columns are "
        f"{listing(names, 30)}."
    )


def shorthand(chosen: Sequence[str], names: Sequence[str]) -> str:
    """The briefest way to give these columns, which stand in the table's order, to `select`."""
    index = {name: j for j, name in enumerate(names)}
    positions = [index[name] for name in chosen]
    by_name, ends = (
        _ranges(positions, names),
        [names[r[e]] for r in _runs(positions) for e in (0, -1)],
    )
    forms = [
        *([re.sub(r"\d+", "*", chosen[0])] if len(ends) > 6 else []),
        *([by_name] if max(map(len, ends)) <= _LONGEST_NAME else []),
        by_number(positions),
    ]
    return next((form for form in forms if _picks(form, names) == positions), by_name)


def by_number(positions: Sequence[int]) -> str:
    """Columns by their numbers from 1, such as "2:9,12"."""
    return _ranges(positions, range(1, max(positions) + 2))


def _ranges(positions: Sequence[int], spelled: Sequence[object]) -> str:
    return ",".join(
        f"{spelled[run[0]]}:{spelled[run[-1]]}" if run[1:] else str(spelled[run[0]])
        for run in _runs(positions)
    )


def _runs(positions: Sequence[int]) -> list[list[int]]:
    return [[j for _, j in run] for _, run in groupby(enumerate(positions), lambda p: p[1] - p[0])]


def _picks(form: str, names: Sequence[str]) -> list[int]:
    try:
        return select([form], names)
    except OptionError:
        return []
