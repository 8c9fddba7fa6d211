"""The project's SQL, and the quoting that keeps users' text out of it."""

from importlib.resources import files


def read_sql(name: str, **fragments: str) -> str:
    """Return the file `name`.sql, with each {placeholder} replaced by trusted or quoted SQL."""
    text = files(__name__).joinpath(f"{name}.sql").read_text(encoding="utf-8")
    return text.format(**fragments) if fragments else text


def identifier(name: str) -> str:
    """Quote a table or column name."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    """Quote text for the few places where DuckDB takes no bound parameter."""
    return "'" + str(text).replace("'", "''") + "'"


def scan_parquet(path: object) -> str:
    """Read one of our own files, without a folder called a=b on the way adding a column."""
    return f"read_parquet({literal(path)}, hive_partitioning = false)"
