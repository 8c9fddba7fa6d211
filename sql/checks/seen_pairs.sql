-- Offenders: a user and an item that are put together although the user already has the item.
with seen as (
    select user_id, item_id
    from internal.pairs
    inner join items using (item_code)
    inner join users using (user_code)
    where items.is_eligible
)

select user_id, item_id from recommendations semi join seen using (user_id, item_id)
union all
select user_id, item_id from audiences semi join seen using (user_id, item_id)
