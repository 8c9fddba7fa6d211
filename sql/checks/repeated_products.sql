-- Offenders: a product that is twice in one list, or that is offered to a user who has any of its variants.
with variants as (
    select item_id, item_code, product_key from items where product_key is not null
),

offered as (
    select user_id, product_key, true as is_list from recommendations inner join variants using (item_id)
    union all
    select null, product_key, true from default_list inner join variants using (item_id)
    union all
    select user_id, product_key, false from audiences inner join variants using (item_id)
),

owned as (
    select user_id, product_key
    from internal.pairs
    inner join variants using (item_code)
    inner join users using (user_code)
)

select user_id, product_key from offered where is_list group by user_id, product_key having count(*) > 1
union all
select user_id, product_key from offered semi join owned using (user_id, product_key)
