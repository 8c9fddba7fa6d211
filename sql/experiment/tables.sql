-- The record that each run hands to the next. Times are the log's own, in epoch seconds.
create table experiments (
    experiment integer,
    control_share double,
    seed integer,
    started_time bigint,
    counted_time bigint,
    is_running boolean,
    has_amounts boolean,
    window_days double
);

create table assignments (experiment integer, user_id varchar, arm varchar, assigned_time bigint);

-- Items that a run had as new. Their interactions count up to until_time, or on while it is null.
create table launches (item_id varchar, until_time bigint);

-- What a user did at one time. item_id is null for the items that were not new.
create table activity (
    user_id varchar,
    item_id varchar,
    event_time bigint,
    interactions integer,
    revenue double
);
