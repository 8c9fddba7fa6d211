-- One row: the evidence, from every distinct cell, for a column's decimal mark and unit.
with cells as materialized (
    select {cell} as cell, count(*) as row_count from {relation} group by all
),

numbers as materialized (
    select cell, row_count, digits_of(cell) as digits from cells
),

marked as (
    select
        cell,
        row_count,
        digits,
        regexp_full_match(digits, '[-+]?[1-9]\d{{0,2}}[.,]\d{{3}}') as is_ambiguous,
        regexp_matches(digits, '^[^.]*\.[^.,]*$|,.*,') as shows_point,
        regexp_matches(digits, '^[^,]*,[^.,]*$|\..*\.') as shows_comma
    from numbers
    where digits <> ''
)

select
    coalesce(sum(row_count) filter (shows_point and not is_ambiguous), 0) as point_count,
    coalesce(sum(row_count) filter (shows_comma and not is_ambiguous), 0) as comma_count,
    coalesce(sum(row_count) filter (is_ambiguous), 0) as ambiguous_count,
    min(cell) filter (is_ambiguous and shows_point) as ambiguous_point,
    min(cell) filter (is_ambiguous and shows_comma) as ambiguous_comma,
    count(distinct nullif(unit_of(cell), '')) as unit_count,
    (select bool_and(plain_number(cell) is not null or is_missing(cell)) from cells) as are_plain
from marked;
