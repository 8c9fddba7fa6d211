-- Offenders: a list with more items of one brand, group or other value than its cap allows.
with capped as (
    select item_id, cap_number, caps.cap_key, cap
    from internal.caps as caps
    inner join items using (item_code)
)

select user_id, cap_number, cap_key
from recommendations
inner join capped using (item_id)
group by user_id, cap_number, cap_key, cap
having count(*) > cap
union all
select null, cap_number, cap_key
from default_list
inner join capped using (item_id)
group by cap_number, cap_key, cap
having count(*) > cap
