-- Offenders: an item twice in one list, or a user twice in one audience.
select user_id, item_id from recommendations group by user_id, item_id having count(*) > 1
union all
select user_id, item_id from audiences group by user_id, item_id having count(*) > 1
union all
select null, item_id from default_list group by item_id having count(*) > 1
