-- One row for each pair that must never be put together.
select distinct trimmed({user}) as user_id, trimmed({item}) as item_id
from raw
order by user_id, item_id
