-- Offenders: an item in a list, or among similar items, although its date added is still to come.
with shown as (
    select item_id from recommendations
    union all
    select item_id from default_list
    union all
    select similar_item_id from similar_items
)

select item_id from shown semi join (from items where not is_released) using (item_id)
