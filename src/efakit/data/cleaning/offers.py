"""What to say when the items are not plain: several questionnaires, none, or one name for two."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from efakit.core.errors import Remedy
from efakit.core.notes import brief, counted, listing
from efakit.data.dataset import ItemBlock
from efakit.data.faults import Fault
from efakit.data.naming import by_number, shorthand

_MOST_FAMILIES = 40


def several_questionnaires(blocks: Sequence[ItemBlock], names: list[str]) -> Fault:
    def offers(block: ItemBlock) -> Iterator[Remedy]:
        purpose = f"{_span(block.items)} ({block.scale})"
        yield Remedy(f"To analyse {purpose}", "items", shorthand(block.items, names))
        for family in block.families[:_MOST_FAMILIES]:
            if 2 < len(family) < len(block.items):
                yield Remedy(f"Or only {_span(family)}", "items", shorthand(family, names))

    every = {item for block in blocks for item in block.items}
    everything = shorthand([name for name in names if name in every], names)
    return Fault(
        f"The data hold {len(blocks)} sets of items on different scales. Choose what to analyse.",
        (
            *(offer for block in blocks for offer in offers(block)),
            Remedy(f"To analyse all {len(every):,} together", "items", everything),
        ),
    )


def no_items(left_out: Mapping[str, str]) -> Fault:
    return Fault(
        f"No column holds answers: {listing(f'{name} ({why})' for name, why in left_out.items())}.",
        (Remedy("To name the items", "items"), Remedy("To put words in order", "answer_order")),
    )


def repeated_items(items: Sequence[str], names: list[str], given: list[str]) -> Iterator[Fault]:
    """Items that were `given` one name, which may be one question or two."""
    originals = dict(zip(names, given, strict=True)) if names != given else {}
    times = Counter(filter(None, map(originals.get, items)))
    if repeated := [brief(name) for name, count in times.items() if count > 1]:
        yield Fault(
            f"More than one item is called {listing(repeated, 5)}.",
            (Remedy("To analyse each of them", "items", by_number(list(map(names.index, items)))),),
        )


def ambiguous_names(
    items: Sequence[str], names: list[str], given: list[str], asked: Sequence[str]
) -> Iterator[Fault]:
    """A name that was `asked` for, and that more than one column was `given`."""
    parts = {part.strip() for entry in asked for part in (entry, *entry.split(","))}
    pairs = zip(names, given, strict=True) if names != given else ()
    for old in dict.fromkeys(
        o for name, o in pairs if o != name and o in parts and name not in parts
    ):
        places = [j for j, name in enumerate(given) if name == old]
        offers = ([j if item == old else names.index(item) for item in items] for j in places)
        yield Fault(
            f"More than one column is called {old}.",
            tuple(
                Remedy(f"To take column {j + 1}", "items", by_number(offer))
                for j, offer in zip(places, offers, strict=True)
            ),
        )


def _span(items: Sequence[str]) -> str:
    return f"{counted(len(items), 'item')}, {brief(items[0])} to {brief(items[-1])}"
