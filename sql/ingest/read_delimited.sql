-- One row per record, all text. Nothing is sniffed, so no type rests on a sample of the rows.
select *
from read_csv(
    {path},
    auto_detect = false,
    header = false,
    hive_partitioning = false,
    skip = {skip},
    delim = {separator},
    quote = {quote},
    escape = {escape},
    new_line = '\n',
    columns = {{{columns}}},
    max_line_size = {max_line_bytes},
    {on_errors}
)
