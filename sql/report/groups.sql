-- One row for each of the largest groups, with the members at its heart.
with members as (
    select
        group_id,
        count(*) filter (is_new) as new_count,
        list(title order by connectivity desc nulls last, similarity desc, item_id)[:3] as titles
    from group_members
    group by group_id
)

select group_id, label, size, new_count, titles
from groups
inner join members using (group_id)
order by size desc, group_id
limit 10
