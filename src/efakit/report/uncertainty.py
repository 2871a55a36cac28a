"""Tables of intervals and standard errors."""

import pandas as pd

from efakit.analyses.bootstrapping import BootstrapRecord
from efakit.analyses.standard_errors import StandardErrorsRecord
from efakit.model.factors import SALIENT
from efakit.report.model import Cell, Table
from efakit.report.numbers import bounded, interval, percent
from efakit.report.parameters import estimate_tables
from efakit.report.solution import item_order


def interval_tables(bootstrap: BootstrapRecord) -> list[Table]:
    tables = _solution_intervals(bootstrap) if bootstrap.result.factors else []
    if bootstrap.draws is not None:
        title = "Bootstrap errors and percentile intervals"
        tables += estimate_tables(bootstrap.parameters, title, bootstrap.level)
    return tables


def _solution_intervals(bootstrap: BootstrapRecord) -> list[Table]:
    result, model = bootstrap.result, bootstrap.result.model
    level = f"{100 * bootstrap.level:g}%"
    lower, upper = bootstrap.loadings_lower.to_numpy(), bootstrap.loadings_upper.to_numpy()
    extras = [
        s.to_numpy()
        for s in (bootstrap.communalities_lower, bootstrap.communalities_upper, bootstrap.stability)
    ]
    rows = [
        [
            Cell(result.items[i]),
            *(
                interval(low, high, abs(size) >= SALIENT)
                for low, high, size in zip(lower[i], upper[i], model.loadings[i], strict=True)
            ),
            interval(extras[0][i], extras[1][i]),
            percent(extras[2][i]),
        ]
        for i in item_order(model.loadings)
    ]
    note = (
        f"{'Bias-corrected p' if bootstrap.is_bias_corrected else 'P'}ercentile intervals from "
        f"{bootstrap.n - bootstrap.n_failed:,} bootstrap replicates; "
        "those of salient loadings are in bold. Kept = replicates in which the item kept its main "
        "factor."
    )
    tables = [
        Table(
            f"{level} intervals of the loadings",
            ["Item", *result.factors, "h²", "Kept"],
            rows,
            note,
        )
    ]
    lower, upper = bootstrap.phi_lower.to_numpy(), bootstrap.phi_upper.to_numpy()
    rows = [
        [
            Cell(factor),
            *(
                interval(lower[j, m], upper[j, m]) if m < j else Cell("")
                for m in range(len(lower) - 1)
            ),
        ]
        for j, factor in list(enumerate(result.factors))[1:]
    ]
    if (upper - lower).max() > 1e-9:
        tables.append(
            Table(
                f"{level} intervals of the {result.noun} correlations",
                [result.noun.capitalize(), *result.factors[:-1]],
                rows,
                "Sampling noise draws these correlations towards zero. The intervals allow for "
                "that, and so are not centred on the estimates.",
            )
        )
    return tables


def error_tables(errors: StandardErrorsRecord) -> list[Table]:
    def table(title: str, stub: str, frame: pd.DataFrame) -> Table:
        rows = [
            [Cell(name), *(bounded(value, 3) for value in values)]
            for name, *values in frame.itertuples()
        ]
        return Table(
            title,
            [stub, *frame.columns],
            rows,
            "Sandwich form." if errors.robust else "Assuming normal data.",
        )

    return [
        table("Loadings", "Item", errors.loadings),
        table("Factor correlations", "Factor", errors.phi),
    ]
