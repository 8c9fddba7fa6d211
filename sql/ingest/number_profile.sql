-- One row per column that holds a number: the evidence for its decimal mark and its unit.
with numbers as materialized (
    select
        position,
        cell,
        weight,
        case when plain_number(cell) is null then digits_of(cell) else cell end as digits,
        case when plain_number(cell) is null then nullif(unit_of(cell), '') end as unit
    from cells
),

marked as (
    select
        *,
        regexp_full_match(digits, '[-+]?[1-9]\d{0,2}[.,]\d{3}') as is_ambiguous,
        regexp_matches(digits, '^[^.]*\.[^.,]*$|,.*,') as shows_point,
        regexp_matches(digits, '^[^,]*,[^.,]*$|\..*\.') as shows_comma,
        sum(weight * (unit is not null)::integer) over (partition by position, unit) as unit_weight
    from numbers
    where digits <> ''
)

select
    position,
    coalesce(sum(weight) filter (shows_point and not is_ambiguous), 0)::bigint as n_points,
    coalesce(sum(weight) filter (shows_comma and not is_ambiguous), 0)::bigint as n_commas,
    coalesce(sum(weight) filter (is_ambiguous), 0)::bigint as n_ambiguous,
    min(cell) filter (is_ambiguous and shows_point) as ambiguous_point,
    min(cell) filter (is_ambiguous and shows_comma) as ambiguous_comma,
    coalesce(first(unit order by unit_weight desc, unit), '') as usual_unit,
    (sum(weight * (unit is not null)::integer) - max(unit_weight))::bigint as n_other_units
from marked
group by position;
