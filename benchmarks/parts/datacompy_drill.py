"""Prints the missing, extra and unequal rows of two files, as datacompy finds them on polars."""

import sys

import polars
from datacompy import PolarsCompare

read = polars.read_csv if sys.argv[1].endswith(".csv") else polars.read_parquet
found = PolarsCompare(read(sys.argv[1]), read(sys.argv[2]), join_columns="id", abs_tol=0.005)
print(
    [
        len(found.df1_unq_rows),
        len(found.df2_unq_rows),
        len(found.intersect_rows) - found.count_matching_rows(),
    ]
)
