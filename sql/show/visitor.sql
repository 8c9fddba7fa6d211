-- The default list, less whatever --never-show bans for this id.
select rank, item_id, title, score, reason
from default_list
inner join items using (item_id)
where not exists (
    from never_show as bans
    where bans.user_id = {id} and coalesce(bans.item_id = default_list.item_id, true)
)
order by rank
