-- Each pair of binary attributes yields three interrelated ones: first only, both, second only.
-- An item has one of the three for each pair of which it owns at least one side.
-- There is no `with` here, because DuckDB 1.4.1 cannot find the steps of a stored macro.
create macro internal.marked_attributes(id) as table
select attribute, attribute_code, attribute_code in (
    select ownership.attribute_code
    from internal.ownership as ownership
    inner join main.items as items using (item_code)
    where items.item_id = id::varchar
) as is_owned
from main.attributes;
comment on macro table internal.marked_attributes is 'Each attribute, and whether an item has it.';

create macro interrelated_attributes(id) as table
select
    first.attribute as first_attribute,
    second.attribute as second_attribute,
    case when second.is_owned then 'both' else 'first only' end as relation
from internal.marked_attributes(id) as first
inner join internal.marked_attributes(id) as second on first.attribute_code < second.attribute_code
where first.is_owned
union all
select first.attribute, second.attribute, 'second only'
from internal.marked_attributes(id) as first
inner join internal.marked_attributes(id) as second on first.attribute_code < second.attribute_code
where second.is_owned and not first.is_owned;
comment on macro table interrelated_attributes is
    'One row for each interrelated attribute of an item: two attributes, and which of them it has.';

create macro shared_interrelated_attributes(id, other_id) as table
from interrelated_attributes(id)
intersect
from interrelated_attributes(other_id);
comment on macro table shared_interrelated_attributes is
    'One row for each interrelated attribute that two items share. Similarity counts these.';
