"""What a run would send and cost, worked out without sending anything."""

import pandas as pd


def describe_estimate(table: pd.DataFrame) -> str:
    return table.to_string(index=False)
