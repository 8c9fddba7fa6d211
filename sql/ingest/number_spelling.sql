-- One row: the evidence, from every distinct cell, for a column's decimal mark and unit.
with cells as materialized (
    select distinct {cell} as cell from {relation}
),

numbers as materialized (
    select cell, digits_of(cell) as digits from cells
),

marked as (
    select
        cell,
        digits,
        regexp_full_match(digits, '[-+]?[1-9]\d{{0,2}}[.,]\d{{3}}') as is_ambiguous,
        regexp_matches(digits, '^[^.]*\.[^.,]*$|,.*,') as shows_point,
        regexp_matches(digits, '^[^,]*,[^.,]*$|\..*\.') as shows_comma
    from numbers
    where digits <> ''
)

select
    count(*) filter (shows_point and not is_ambiguous) as point_count,
    count(*) filter (shows_comma and not is_ambiguous) as comma_count,
    min(cell) filter (is_ambiguous and shows_point) as ambiguous_point,
    min(cell) filter (is_ambiguous and shows_comma) as ambiguous_comma,
    count(distinct nullif(unit_of(cell), '')) as unit_count,
    (select bool_and(plain_number(cell) is not null or is_missing(cell)) from cells) as are_plain
from marked;
