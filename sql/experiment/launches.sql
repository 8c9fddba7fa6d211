delete from launches where item_id in (from new_items);
update launches set until_time = {now} + {afterlife} where until_time is null;
insert into launches select item_id, null from new_items;
