create schema internal;

-- Ids as numbers: text would make the largest table several times as slow to write.
create table internal.pairs (
    user_code integer,
    item_code integer,
    is_like boolean,
    rating float,
    count float,
    first_time bigint,
    last_time bigint
);
comment on table internal.pairs is 'The rows behind the interactions view.';
