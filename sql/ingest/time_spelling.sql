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
            regexp_extract(
                cell, '^\s*(?:[A-Za-z]+,? )?(\d\d?)[-/.](\d\d?)[-/.]\d\d', ['first', 'second']
            )
        end as pieces
    from other_than_iso
),

numbered as (
    select
        cell,
        number,
        try_cast(pieces.first as integer) as first,
        try_cast(pieces.second as integer) as second
    from day_and_month
)

select
    count(*) filter (first > 12) as day_first_count,
    count(*) filter (second > 12) as month_first_count,
    count(*) filter (first <> second) as ordered_count,
    min(cell) filter (first <> second) as example,
    (select count({cell}) from {relation}) - count(number)
    - count(*) filter (case when number is null then is_missing(cell) end) as other_count,
    count(number) as number_count,
    {unit_counts}
from numbered;
