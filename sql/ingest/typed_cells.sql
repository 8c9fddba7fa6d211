-- One row per item: a column's value for models and for SQL, and any cell that gave no value.
select
    value,
    {for_sql} as for_sql,
    case when value is null then case when {is_filled} then left(cell::varchar, 60) end end as unread
from {values};
