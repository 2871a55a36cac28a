"""Faults in columns of words, said once for all the items that share them."""

from collections.abc import Iterator, Sequence

from efakit.core.errors import Remedy
from efakit.core.notes import brief, listing
from efakit.data.cleaning.roles import DATES, MOST_ANSWERS, role_of_words
from efakit.data.cleaning.words import WordedColumn
from efakit.data.faults import Fault, as_missing, leaving_out
from efakit.data.options import plain_number

_IN_ORDER = Remedy("To give the answers in order, lowest first", "answer_order")


def stray_faults(columns: Sequence[WordedColumn]) -> Iterator[Fault]:
    holders: dict[str | float, list[WordedColumn]] = {}
    for column in columns:
        for stray in column.strays:
            holders.setdefault(stray, []).append(column)
    listed = set()
    for stray, (first, *others) in holders.items():
        shown = first.words.spellings[stray] if isinstance(stray, str) else plain_number(stray)
        after = f" of the answers, {first.problem}."
        after += f" It is also in {listing((brief(c.name) for c in others), 5)}." * bool(others)
        is_on_scale = stray in (first.scale or {})
        remedies = [] if is_on_scale else [as_missing(shown)]
        if first.is_recorded:
            after += f" The answers are {_answers([first, *others])}." * (first not in listed)
            listed.update([first, *others])
            remedies.append(_IN_ORDER)
        if "decimals" in first.problem:
            remedies = decimal_remedies()
        remedies += [] if others else [leaving_out(first.name)]
        yield Fault(
            f"{first.name} holds {shown!r} in row ", tuple(remedies), (first.name, stray), after
        )


def decimal_remedies() -> list[Remedy]:
    return [
        Remedy("If dots mark thousands, and commas decimals", "decimal", ","),
        Remedy("If dots mark decimals, and commas thousands", "decimal", "."),
    ]


def sharing_words(columns: Sequence[WordedColumn]) -> list[list[WordedColumn]]:
    """Sets of columns that draw on the same few words."""
    groups: list[tuple[set[str], list[WordedColumn]]] = []
    for column in sorted(columns, key=lambda column: -len(column.words.counts)):
        answers = set(column.words.counts)
        for words, members in groups:
            if len(answers & words) > len(answers) / 2 and len(answers) <= MOST_ANSWERS:
                words |= answers
                members.append(column)
                break
        else:
            groups.append((answers, [column]))
    places = {column: place for place, column in enumerate(columns)}
    return [sorted(members, key=places.__getitem__) for _, members in groups]


def unordered_fault(columns: Sequence[WordedColumn], rows: int, shorthand: str) -> Fault:
    names = listing((brief(column.name) for column in columns), 4)
    if role_of_words(columns[0].words, rows) == DATES:
        return Fault(f"{names} holds dates.", (leaving_out(shorthand),))
    return Fault(
        f"The order of the answers to {names} is not known: {_answers(columns)}.",
        (_IN_ORDER, leaving_out(shorthand)),
    )


def _answers(columns: Sequence[WordedColumn]) -> str:
    spellings = {a: typed for column in columns for a, typed in column.words.spellings.items()}
    return listing((repr(typed[:80]) for typed in spellings.values()), 2 * MOST_ANSWERS)
