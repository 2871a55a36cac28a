"""How often the reader loses an item, stops needlessly, or keeps a background column.

python benchmarks/finding_items.py [SAMPLES]
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import efakit as ek

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from questionnaires import questionnaire, with_background, with_skips

FIRST_SEED = 1_000_000  # apart from those of the tests


def outcome(table, items):
    try:
        data = ek.read(table)
    except ek.DataError:
        return "stopped"
    others = set(data.items).difference(items)
    if not set(items) <= set(data.items):
        return "item lost"
    if others - set(data.selection.doubtful):
        return "background kept"
    return "background kept, with a note" if others else "right"


counts, skips = defaultdict(Counter), defaultdict(Counter)
for seed in range(FIRST_SEED, FIRST_SEED + int(sys.argv[1] if sys.argv[1:] else 5000)):
    items = questionnaire(seed)
    size = "under 200" if len(items) < 200 else "200 or more"
    counts["items alone", size][alone := outcome(items, items)] += 1
    counts["with age, sex and schooling", size][outcome(with_background(items, seed), items)] += 1
    if items.max(axis=None) > 3 and items.min(axis=None) == 0:
        skips["a true 0", size][alone] += 1
    elif items.max(axis=None) > 3:
        skips["1.5% of answers skipped and saved as 0", size][
            outcome(with_skips(items, seed), items)
        ] += 1


def show(found, outcomes):
    print("| table | N | samples |", " | ".join(outcomes), "|")
    print("| --- | --- |" + " --: |" * (len(outcomes) + 1))
    for (table, size), times in sorted(found.items()):
        shares = (f"{times[name] / times.total():.1%}" for name in outcomes)
        print(f"| {table} | {size} | {times.total():,} |", " | ".join(shares), "|")
    print()


show(counts, ["right", "item lost", "stopped", "background kept, with a note", "background kept"])
show(skips, ["stopped"])
