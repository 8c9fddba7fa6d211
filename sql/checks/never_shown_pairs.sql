-- Offenders: a row that puts together, or names, what --never-show bans.
with pairs as not materialized (
    select user_id, item_id from recommendations
    union all
    select user_id, item_id from audiences
),

shown as (
    select item_id from pairs
    union all
    select because_item_id from recommendations
    union all
    select because_item_id from audiences
    union all
    select item_id from default_list
    union all
    select similar_item_id from similar_items
)

select user_id, item_id from pairs semi join never_show using (user_id, item_id)
union all
select user_id, item_id from pairs
semi join (select user_id from never_show where item_id is null) using (user_id)
union all
select null, item_id from shown
semi join (select item_id from never_show where user_id is null) using (item_id)
