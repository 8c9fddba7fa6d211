-- One row per column and value, for each column's commonest filled values, in lower case.
with cells as (
    unpivot (select {cells} from {relation}) on columns(*) into name name value cell
),

spellings as (
    select name, cell, count(*) as row_count from cells group by name, cell
)

select name, lower(trimmed(cell)) as value, sum(row_count)::bigint as total
from spellings
where not is_missing(cell)
group by name, value
qualify row_number() over (partition by name order by total desc, value) <= {most};
