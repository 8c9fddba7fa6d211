create table users as from new_users;
comment on table users is 'One row for each user of the log, and each other user who has a list.';

create table items as
select
    item_id,
    title,
    is_new,
    is_known,
    cap_key is not null as is_eligible,
    has_evidence,
    item_code::integer as item_code,
    cap_key::integer as cap_key,
    is_released,
    product_id as product_key
from new_items;
comment on table items is 'One row for each item, with its standing in this run.';

create table internal.caps as from new_caps;
comment on table internal.caps is 'One row for each eligible item and each cap that it counts against.';

create table catalogue as from new_catalogue;
comment on table catalogue is 'One row for each item, with every column of your catalogue.';

create table attributes as
select label as attribute, column_name, value, known_count, code::integer as attribute_code
from new_attributes;
comment on table attributes is
    'One row for each binary attribute that similarity compares: the values that known items have.';

create table internal.ownership as
select item_code::integer as item_code, attribute_code::integer as attribute_code
from new_ownership;
comment on table internal.ownership is 'The rows behind the item_attributes view.';
