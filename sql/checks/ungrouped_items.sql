-- Offenders: an item that is not in exactly one of the published groups.
select item_id
from items
left join item_groups using (item_id)
left join groups using (group_id)
group by item_id
having count(groups.group_id) != 1
