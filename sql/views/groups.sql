create view group_members as
select
    groups.group_id,
    groups.label,
    items.item_id,
    items.title,
    items.is_new,
    item_groups.similarity,
    item_groups.connectivity
from item_groups
inner join groups on item_groups.group_id = groups.group_id
inner join items on item_groups.item_id = items.item_id;
comment on view group_members is 'One row for each item, with its title and its group''s label.';

create view group_attributes as
with inside as (
    select item_groups.group_id, ownership.attribute_code, count(*) as item_count
    from internal.ownership as ownership
    inner join items using (item_code)
    inner join item_groups using (item_id)
    group by item_groups.group_id, ownership.attribute_code
),

overall as (
    select attribute_code, count(*) / (select count(*) from items) as share
    from internal.ownership
    group by attribute_code
)

select
    groups.group_id,
    groups.label,
    -- Among equally common attributes, the one that is rarer elsewhere says more.
    row_number() over (
        partition by groups.group_id
        order by inside.item_count desc, overall.share, attributes.attribute
    ) as rank,
    attributes.attribute,
    inside.item_count,
    inside.item_count / groups.size as share,
    inside.item_count / groups.size / overall.share as lift
from inside
inner join groups using (group_id)
inner join overall using (attribute_code)
inner join attributes using (attribute_code);
comment on view group_attributes is 'One row for each attribute in a group, commonest first.';

create view titled_rules as
with members as (
    select
        rowid as rule_row,
        unnest(antecedents || consequents) as item_id,
        generate_subscripts(antecedents || consequents, 1) as position
    from rules
),

titled as (
    select members.rule_row, list(items.title order by members.position) as titles
    from members
    inner join items using (item_id)
    group by members.rule_row
)

select
    titled.titles[:len(rules.antecedents)] as antecedent_titles,
    titled.titles[len(rules.antecedents) + 1:] as consequent_titles,
    rules.support,
    rules.confidence,
    rules.lift,
    rules.antecedents,
    rules.consequents
from rules
inner join titled on rules.rowid = titled.rule_row;
comment on view titled_rules is 'One row for each association rule, with titles.';

create view group_rules as
with members as (
    select antecedents, consequents, unnest(antecedents || consequents) as item_id from rules
),

inside as (
    select members.antecedents, members.consequents, item_groups.group_id
    from members
    inner join item_groups using (item_id)
    group by members.antecedents, members.consequents, item_groups.group_id
    having count(*) = len(members.antecedents) + len(members.consequents)
)

select groups.group_id, groups.label, titled_rules.*
from inside
inner join groups using (group_id)
inner join titled_rules using (antecedents, consequents);
comment on view group_rules is 'One row for each rule whose items are all in one group.';

-- No rank column: a window would keep a filter on group_id from reaching the log.
create view user_favourite_groups as
with liked as (
    select pairs.user_code, item_groups.group_id, count(*) as like_count
    from internal.pairs as pairs
    inner join items using (item_code)
    inner join item_groups using (item_id)
    where pairs.is_like
    group by pairs.user_code, item_groups.group_id
)

select
    users.user_id,
    groups.group_id,
    groups.label,
    liked.like_count,
    liked.like_count / users.like_count as share,
    coalesce(user_groups.group_id = groups.group_id, false) as is_assigned
from liked
inner join users on liked.user_code = users.user_code
inner join groups on liked.group_id = groups.group_id
left join user_groups on users.user_id = user_groups.user_id;
comment on view user_favourite_groups is 'One row for each group in which a user likes something.';
