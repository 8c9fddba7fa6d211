-- The tables about this run and the earlier ones, to be filled.
create table run_info (
    format_version integer,
    method varchar,
    top integer,
    audience_size integer,
    candidates varchar,
    eligible varchar,
    cap_by varchar,
    min_exposure bigint,
    cap bigint,
    eligible_users varchar,
    max_audiences bigint,
    control_share double
);
comment on table run_info is 'One row: the format of this file, and the settings behind the lists.';

create table rejects (file varchar, line bigint, cause varchar, text varchar);
comment on table rejects is 'One row for each malformed input row that was allowed to be skipped.';

create table checks (check_name varchar, offending_rows bigint);
comment on table checks is 'One row for each check on the output.';

create table changes (previous_run_id varchar, change varchar, row_count bigint);
comment on table changes is
    'One row for each kind of change since the previous run. Empty after a first run.';

create table internal.previous_lists (user_id varchar, rank integer, item_id varchar);
comment on table internal.previous_lists is 'The previous run''s lists, for list_changes.';

create table internal.previous_items (item_id varchar, group_id integer, is_new boolean);
comment on table internal.previous_items is 'The previous run''s items, for item_changes.';

create table internal.hits (
    run_id varchar,
    rank integer,
    recommendation_count bigint,
    hit_count bigint,
    like_count bigint
);
comment on table internal.hits is 'The counts behind the outcomes views.';

create table internal.audience_hits as
select run_id, rank, recommendation_count as place_count, hit_count, like_count from internal.hits;
comment on table internal.audience_hits is 'The counts behind audience_outcomes.';
