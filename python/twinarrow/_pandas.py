"""pandas in and out. With pyarrow its own conversions are used, and without it NumPy carries the columns."""

from typing import Any

import numpy as np
import pandas as pd

from twinarrow._native import Table


def without_pyarrow(data: object) -> object:
    """A frame as a dict of series, a series as a NumPy array whose missing values are masked, or else `None`."""
    frame_or_series: Any = data
    if isinstance(data, pd.DataFrame):
        return dict(frame_or_series.items())
    if not isinstance(data, pd.Series):
        return None
    dtype = getattr(frame_or_series.dtype, "numpy_dtype", frame_or_series.dtype)
    if not isinstance(dtype, np.dtype):
        dtype = np.dtype(object)
    filler = {"na_value": 0} if dtype.kind in "biu" else {}
    return np.ma.array(frame_or_series.to_numpy(dtype, **filler), mask=frame_or_series.isna().to_numpy())


def to_frame(table: Table) -> Any:
    """The table's rows as a frame."""
    try:
        import pyarrow as pa
    except ImportError:
        return pd.DataFrame({name: table[name].to_numpy() for name in table.column_names})
    return pa.table(table).to_pandas()
