-- One row for each new item that the report can search, most shown first.
with shown as (
    from exposure order by list_count desc, item_id limit 5000
),

nearest as (
    select item_id, list(left(similar_title, 100) order by rank) as titles
    from item_neighbours
    where rank <= 3 and item_id in (select item_id from shown)
    group by item_id
),

best_rows as (
    -- A personal reason if there is one, from the list where the item scores best.
    select arg_max(rowid, (not is_fallback, score, -rowid)) as row
    from recommendations
    where item_id in (select item_id from shown)
    group by item_id
),

examples as (
    select item_id, user_id, reason from recommendations where rowid in (from best_rows)
)

select
    left(shown.item_id, 100) as id,
    left(shown.title, 150) as title,
    left(groups.label, 100) as "group",
    shown.list_count as lists,
    coalesce(nearest.titles, []) as near,
    left(examples.user_id, 100) as "user",
    coalesce(left(examples.reason, 300), 'In no list: ' || unexposed.cause || '.') as reason
from shown
inner join item_groups on shown.item_id = item_groups.item_id
inner join groups on item_groups.group_id = groups.group_id
left join nearest on shown.item_id = nearest.item_id
left join examples on shown.item_id = examples.item_id
left join unexposed_items as unexposed on shown.item_id = unexposed.item_id
order by shown.list_count desc, shown.item_id
