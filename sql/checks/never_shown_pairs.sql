-- Offenders: a pair of --never-show in a list or an audience.
select user_id, item_id from recommendations semi join never_show using (user_id, item_id)
union all
select user_id, item_id from audiences semi join never_show using (user_id, item_id)
