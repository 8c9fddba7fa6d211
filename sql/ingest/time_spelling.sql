-- One row: the evidence, from every cell, for how a column of text spells its times.
with other_than_iso as (
    select {cell} as cell, try_cast({cell} as double) as number
    from {relation}
    where {cell} not like '____-%'
),

day_and_month as (
    select
        cell,
        finite(number) as number,
        case when number is null then
            regexp_extract(cell, '^\s*(\d\d?)[-/.](\d\d?)[-/.]\d\d', ['first', 'second'])
        end as pieces
    from other_than_iso
)

select
    min(number) filter (number <> 0) as lowest,
    max(number) as highest,
    max(try_cast(pieces.first as integer)) > 12 as shows_day_first,
    max(try_cast(pieces.second as integer)) > 12 as shows_month_first,
    min(cell) filter (
        try_cast(pieces.first as integer) <> try_cast(pieces.second as integer)
    ) as ambiguous,
    (select count({cell}) from {relation}) - count(number)
    - count(*) filter (case when number is null then is_missing(cell) end) as other_count
from day_and_month;
