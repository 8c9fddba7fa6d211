-- Offenders: pairs with only one of their two ids.
select position, 'an id is empty' as cause, coalesce(user_id, item_id) as text
from stg_pairs
where (user_id is null) <> (item_id is null)
