-- One row per distinct spelling of an id. Spellings of one id share a row.
with ids as materialized (
    select position, as_id(spelling) as id
    from spellings
    where strlen(spelling) <= {max_id_bytes}
),

keyed as (
    select position, id, id_key(id, {seed}) as key from ids where id is not null
)

select position, id, key, (dense_rank() over (order by key, id) - 1)::integer as id_row
from keyed
order by id_row;
