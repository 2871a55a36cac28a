"""What the output says about a reading: its notes, and the items' wording."""

from collections.abc import Iterator, Mapping, Sequence

from efakit.core.errors import OptionError
from efakit.core.notes import Note, counted, listing
from efakit.data.cleaning.census import Census, ColumnPlan
from efakit.data.cleaning.respondents import described
from efakit.data.cleaning.words import numerals_of
from efakit.data.dataset import Selection
from efakit.data.options import ReadOptions, Scale
from efakit.data.table import RawTable


def item_labels(table: RawTable, items: Sequence[str], request: ReadOptions) -> dict[str, str]:
    given = request.labels if isinstance(request.labels, dict) else {}
    if given and given.keys().isdisjoint(table.names) and not request.repeated:
        raise OptionError(
            f"The labels are for {listing(given, 3)}, but the columns are "
            f"{listing(table.names, 5)}. Give each column's name, then its wording."
        )
    labels = {**table.labels, **given}
    return {item: str(labels[item]) for item in items if item in labels} if labels else {}


def reading_notes(
    census: Census,
    plan: ColumnPlan,
    request: ReadOptions,
    items: Sequence[str],
    scales: Mapping[str, Scale],
    ends: Mapping[str, Sequence[float]],
    selection: Selection | None,
) -> Iterator[Note]:
    yield from census.notes
    if census.trials:
        rows = counted(census.trials, "row")
        yield Note(
            "trial_rows", f"Left out {rows} that Qualtrics marks as previews, tests or spam."
        )
    if census.unmet:
        message = (
            f"Kept the rows where {described(request.where or [])}, and left out {census.unmet:,}."
        )
        yield Note("where", message)
    yield from plan.weighting.notes() if plan.weighting else ()
    parser = plan.parser
    if (parser.decimal or parser.decimals) and "," in map(parser.mark, items):
        yield Note("decimal_comma", "Commas were read as decimal marks, and any dots as thousands.")
    if affected := tuple(filter(census.emptied.__contains__, items)):
        codes = listing(request.missing_codes or ())
        yield Note("missing_codes", f"Treated {codes} as missing in {listing(affected)}.", affected)
    yield from _scale_notes(scales)
    if ends:
        shown = listing(f"{item} ({low:g} to {high:g})" for item, (low, high) in ends.items())
        yield Note("reversed", f"Reversed {shown}.", tuple(ends))
    if selection and selection.doubtful:
        yield Note(
            "doubtful_items",
            f"Check that {listing(selection.doubtful)} should be analysed: the name or the scale "
            "is unlike the other items', and the correlations with them are weak. To leave a "
            "column out, give exclude (--exclude).",
            selection.doubtful,
        )


def renaming_notes(names: list[str], given: list[str], items: Sequence[str]) -> Iterator[Note]:
    renamed = (
        {n for n, old in zip(names, given, strict=True) if old and old != n}
        if names != given
        else ()
    )
    if affected := tuple(item for item in items if item in renamed):
        message = f"Some columns share a name, so the later ones are called {listing(affected, 5)}."
        yield Note("repeated_names", message, affected)


def _scale_notes(scales: Mapping[str, Scale]) -> Iterator[Note]:
    groups: dict[str, list[str]] = {}
    for item, scale in scales.items():
        words = {code for answer, code in scale.items() if not numerals_of({answer: code})}
        shown = [
            (code, answer)
            for answer, code in scale.items()
            if code not in words or not numerals_of({answer: code})
        ]
        coding = ", ".join(f"{code:g} = {answer}" for code, answer in sorted(shown))
        groups.setdefault(coding, []).append(item)
    for coding, items in groups.items():
        message = f"The answers to {listing(items, 3)} were coded {coding}."
        yield Note("answer_order", message, tuple(items))
