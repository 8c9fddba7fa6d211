-- One row per column: the evidence for the order of day and month, and for the unit of numbers.
with pieces as (
    select
        position,
        cell,
        weight,
        case when not regexp_full_match(cell, '(1[5-9]|20)\d\d') then nullif(plain_number(cell), 0) end
            as number,
        try_cast(regexp_extract(cell, '^(\d\d?)[-/.]\d\d?[-/.]\d\d', 1) as integer) as first_piece,
        try_cast(regexp_extract(cell, '^\d\d?[-/.](\d\d?)[-/.]\d\d', 1) as integer) as second_piece
    from cells
)

select
    position,
    coalesce(sum(weight) filter (first_piece > 12), 0)::bigint as n_day_first,
    coalesce(sum(weight) filter (second_piece > 12), 0)::bigint as n_month_first,
    coalesce(sum(weight) filter (first_piece <> second_piece), 0)::bigint as n_ordered,
    min(cell) filter (first_piece <> second_piece) as example,
    -- The middle number tells the unit, so that strays do not count.
    quantile_disc(number, 0.5) as middle,
    bool_and(plain_number(cell) is not null) as are_numbers
from pieces
group by position;
