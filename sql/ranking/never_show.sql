-- One row for each pair that must never be put together.
select distinct as_id({user}) as user_id, as_id({item}) as item_id
from raw
order by user_id, item_id
