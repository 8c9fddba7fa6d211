create view list_changes as
with changed as (
    -- Not one full join, through which a filter on user_id could not pass.
    select now.user_id, now.item_id, before.rank as previous_rank, now.rank
    from recommendations as now
    left join internal.previous_lists as before using (user_id, item_id)
    where now.rank is distinct from before.rank and exists (from internal.previous_items)
    union all
    select user_id, item_id, rank, null
    from internal.previous_lists
    anti join recommendations using (user_id, item_id)
)

select
    changed.user_id,
    changed.item_id,
    coalesce(items.title, changed.item_id) as title,
    case
        when changed.previous_rank is null then 'added'
        when changed.rank is null then 'dropped'
        else 'moved'
    end as change,
    changed.previous_rank,
    changed.rank
from changed
left join items on changed.item_id = items.item_id;
comment on view list_changes is
    'One row for each item that entered, left or moved in a user''s list since the previous run.';

create view item_changes as
with compared as (
    select
        item_id,
        case
            when before.group_id is null then 'added'
            when now.group_id is null then 'removed'
            when before.is_new and not now.is_new then 'no longer new'
            when now.is_new and not before.is_new then 'new again'
            when now.group_id != before.group_id then 'regrouped'
        end as change,
        before.group_id as previous_group_id,
        now.group_id
    from item_groups as now
    full join internal.previous_items as before using (item_id)
)

select
    compared.item_id,
    coalesce(items.title, compared.item_id) as title,
    compared.change,
    compared.previous_group_id,
    compared.group_id
from compared
left join items on compared.item_id = items.item_id
where compared.change is not null and exists (from internal.previous_items);
comment on view item_changes is
    'One row for each item that was added or removed, stopped being new or changed its group.';
