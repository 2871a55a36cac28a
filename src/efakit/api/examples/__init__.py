"""Real data that ship with the package."""

from pathlib import Path
from typing import TYPE_CHECKING

from efakit.core.errors import check_choice

if TYPE_CHECKING:
    import pandas as pd

    from efakit.moments.correlation import Correlation

EXAMPLES = ("holzinger", "harman")
_HARMAN_PUPILS = 145


def example(name: str = "holzinger") -> "pd.DataFrame | Correlation":
    """Load an example data set.

    Parameters
    ----------
    name : {"holzinger", "harman"}
        ``"holzinger"`` is a DataFrame of 301 pupils' scores on nine tests: x1 to x3 are visual,
        x4 to x6 verbal and x7 to x9 speeded (Holzinger & Swineford, 1939, *A study in factor
        analysis*; as scaled in R's lavaan). ``"harman"`` is the `Correlation` of 24 tests taken
        by 145 of those pupils (Harman, 1976, *Modern factor analysis*; as in R's datasets).

    Returns
    -------
    DataFrame or Correlation

    Examples
    --------
    >>> import efakit as ek
    >>> ek.example("holzinger").shape
    (301, 9)
    """
    import pandas as pd

    from efakit.moments.correlation import Correlation

    path = Path(__file__).with_name(f"{check_choice('example', name, EXAMPLES)}.csv")
    if name == "harman":
        return Correlation(pd.read_csv(path, index_col=0), _HARMAN_PUPILS)
    return pd.read_csv(path)
