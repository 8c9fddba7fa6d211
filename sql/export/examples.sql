-- The first choice of three users, for the closing summary. Personal rows come first.
with first_choices as (
    select user_id, item_id, reason
    from recommendations
    where rank = 1
    order by is_fallback, rowid
    limit 3
)

select first_choices.user_id, items.title, first_choices.reason
from first_choices
inner join items using (item_id)
order by first_choices.user_id
