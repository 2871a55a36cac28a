"""Tables as the plain values that JSON can hold."""

from typing import Any

import pandas as pd


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """JSON has no NaN."""
    return [
        {name: None if pd.isna(value) else value for name, value in row.items()}
        for row in table.to_dict("records")
    ]
