select
    format(
        'Group {{}}: {{}}. {{:,}} items, and the group of {{:,}} users',
        group_id,
        label,
        size,
        (select count(*) from user_groups where group_id::varchar = {id})
    )
from groups
where group_id::varchar = {id};

select attribute, item_count, share, lift
from group_attributes
where group_id = {id} and rank <= 5
order by rank;

select item_id, title, is_new, similarity
from group_members
where group_id = {id}
order by connectivity desc nulls last, similarity desc, item_id
limit 15;

select
    array_to_string(antecedent_titles, ' + ') as users_who_like,
    array_to_string(consequent_titles, ' + ') as also_like,
    confidence,
    lift
from group_rules
where group_id = {id}
order by lift desc, antecedents, consequents
limit 5;
