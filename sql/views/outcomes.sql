create view outcomes_by_rank as
select
    run_id,
    rank,
    recommendation_count,
    hit_count,
    like_count,
    hit_count / recommendation_count as observed_hit_rate,
    like_count / recommendation_count as observed_like_rate
from internal.hits;
comment on view outcomes_by_rank is
    'One row for each rank of each earlier run: how often the user has since touched the item. Observed, not caused.';

create view outcomes_by_run as
select
    run_id,
    sum(recommendation_count)::bigint as recommendation_count,
    sum(hit_count)::bigint as hit_count,
    sum(like_count)::bigint as like_count,
    sum(hit_count) / sum(recommendation_count) as observed_hit_rate,
    sum(like_count) / sum(recommendation_count) as observed_like_rate
from internal.hits
group by run_id;
comment on view outcomes_by_run is
    'One row for each earlier run: how often the user has since touched the item. Observed, not caused.';

create view audience_outcomes as
select
    run_id,
    sum(place_count)::bigint as place_count,
    sum(hit_count)::bigint as hit_count,
    sum(like_count)::bigint as like_count,
    sum(hit_count) / sum(place_count) as observed_hit_rate,
    sum(like_count) / sum(place_count) as observed_like_rate
from internal.audience_hits
group by run_id;
comment on view audience_outcomes is
    'One row for each earlier run: how often a member of an audience has since touched its item. Observed, not caused.';
