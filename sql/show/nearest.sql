-- The ids to suggest for one that does not exist. A name that holds the text comes first.
with named as (
    select user_id as id, user_id as name from users where {kind} = 'user'
    union all
    select item_id, title from items where {kind} = 'item'
    union all
    select group_id::varchar, label from groups where {kind} = 'group'
)

select id, name
from named
order by
    contains(lower(name), lower({id})) desc,
    greatest(
        jaro_winkler_similarity(lower(id), lower({id})),
        jaro_winkler_similarity(lower(name), lower({id}))
    ) desc,
    id
limit 5
