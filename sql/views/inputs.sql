create view interactions as
select
    users.user_id,
    items.item_id,
    pairs.is_like,
    pairs.rating,
    pairs.count,
    epoch_ms(pairs.first_time * 1000) as first_at,
    epoch_ms(coalesce(pairs.last_time, pairs.first_time) * 1000) as last_at
from internal.pairs as pairs
inner join users using (user_code)
inner join items using (item_code);
comment on view interactions is 'The cleaned log: one row for each user and item, repeats merged.';

create view item_attributes as
select items.item_id, attributes.attribute, attributes.column_name, attributes.value
from internal.ownership as ownership
inner join items using (item_code)
inner join attributes using (attribute_code);
comment on view item_attributes is 'One row for each binary attribute that an item has.';
