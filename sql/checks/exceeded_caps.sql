-- Offenders: a list with more than --cap items of one brand, group or other value.
with capped as (
    select item_id, cap_key, cap from items, run_info where cap is not null
)

select user_id, cap_key
from recommendations
inner join capped using (item_id)
group by user_id, cap_key, cap
having count(*) > cap
