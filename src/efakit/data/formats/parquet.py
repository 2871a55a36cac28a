"""Parquet files, with the index that pandas stored in them."""

import re
from io import BytesIO

import pandas as pd

from efakit.data.options import ReadOptions
from efakit.data.table import RawTable, from_frame

# What pandas calls an unnamed index. Other tools keep the column and drop the word on what it is.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def load_parquet(raw: bytes, name: str, request: ReadOptions) -> RawTable:
    return from_frame(indexed(pd.read_parquet(BytesIO(raw))))


def indexed(frame: pd.DataFrame) -> pd.DataFrame:
    levels = [name for name in frame.columns.tolist() if UNNAMED_INDEX.fullmatch(str(name))]
    return frame.set_index(levels).rename_axis([None] * len(levels)) if levels else frame
