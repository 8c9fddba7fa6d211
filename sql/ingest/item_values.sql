-- One row per item, column and value that the log's lines hold.
create table item_values as
with lines as (
    select {user} as user_id, as_id({item}) as item_id, {cells} from {lines}
),

cells as (
    unpivot lines on columns(* exclude (user_id, item_id)) into name name value cell
)

-- Distinct users, since one customer's repeated orders agree on that customer's address too.
select item_id, name, trimmed(cell) as value, count(distinct user_id) as user_count
from cells
semi join item_ids using (item_id)
where trimmed(cell) is not null
group by all;
