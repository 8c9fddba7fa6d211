"""Sizes past which an input is refused. Each is far above real use."""

MAX_COLUMNS = 5_000
MAX_CELL_BYTES = 1_000_000
MAX_ID_BYTES = 1_000
MAX_DISTINCT_VALUES = 5_000_000
MAX_EVENTS = 2**31 - 1
MAX_SPREAD_CELLS = 500_000_000
