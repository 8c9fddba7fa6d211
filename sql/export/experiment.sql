create table internal.experiments (
    experiment integer,
    control_share double,
    window_days double,
    started_time bigint,
    counted_time bigint,
    is_running boolean,
    has_amounts boolean
);
comment on table internal.experiments is 'The settings and the span of each experiment, for lift.';

create table experiment_users (
    experiment integer,
    user_id varchar,
    arm varchar,
    assigned_at timestamp,
    window_count integer,
    new_item_interactions bigint,
    new_item_revenue double,
    total_revenue double
);
comment on table experiment_users is
    'One row for each user of each experiment: their arm, and their totals in the windows that have closed.';
