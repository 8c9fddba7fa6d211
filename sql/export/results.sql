comment on table recommendations is 'One row for each place in a user''s list.';
comment on table audiences is 'One row for each place in an item''s audience.';
comment on table default_list is 'One row for each place in the list for an unknown visitor.';
comment on table similar_items is 'One row for each of an item''s nearest known items.';
comment on table item_groups is 'One row for each item, with its group.';
comment on table groups is 'One row for each group of associated items.';
comment on table rules is 'One row for each association rule among liked items.';

create table user_groups as
select users.user_id, assigned.lasting_id as group_id, assigned.score
from new_user_groups as assigned
inner join users on assigned.user_row = users.user_code
order by users.user_code;
comment on table user_groups is
    'One row for each user, with the group of which they like the largest share. Small groups do not count.';

create table never_show as select user_id, item_id from new_never_show;
comment on table never_show is 'One row for each ban of --never-show. A null stands for every user or item.';
