-- One row per row of a table of users and items.
create view stg_pairs as
select row_number() over () - 1 as position, trimmed({user}) as user_id, trimmed({item}) as item_id
from raw;
