"""Put ids on the results, and write the Parquet files and the analysts' database."""

# Raise it when a published file or column is renamed, removed or changes its meaning.
FORMAT_VERSION = 1
DATABASE = "firstlight.duckdb"
