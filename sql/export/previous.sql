insert into internal.previous_lists select user_id, rank, item_id from {lists};
insert into internal.previous_items select item_id, group_id, is_new from {groups};
