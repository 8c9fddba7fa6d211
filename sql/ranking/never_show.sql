-- One row for each ban. A null stands for every user, or for every item.
with bans as (
    select nullif(as_id({user}), '') as user_id, nullif(as_id({item}), '') as item_id from raw
)

select distinct user_id, item_id
from bans
where user_id is not null or item_id is not null
order by user_id, item_id
