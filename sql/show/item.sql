select
    format(
        'Item {{}}: {{}}. {{}}, in {{:,}} lists{{}}. Group {{}}: {{}}',
        item_id,
        title,
        case when items.is_new then 'New' when is_known then 'Known' else 'Never touched' end,
        (select count(*) from recommendations where item_id = {id}),
        coalesce((select ' (' || cause || ')' from unexposed_items where item_id = {id}), ''),
        group_id,
        label
    )
from items
inner join item_groups using (item_id)
inner join groups using (group_id)
where item_id = {id};

from (
    unpivot (select left(columns(*)::varchar, 200) as '\0' from catalogue where item_id = {id})
    on columns(*) into name column_name value value
);

select rank, user_id, score from item_audience({id}) limit 10;

select similar_item_id as item_id, similar_title as title, similarity
from item_neighbours
where item_id = {id} and rank <= 5
order by rank;

select user_id, rank, reason
from recommendations
where item_id = {id}
order by score desc, user_id
limit 3;
