-- One row for each band of list counts, up to the fullest: none, 1 to 9, 10 to 99, and so on.
with banded as (
    select if(list_count = 0, 0, length(list_count::varchar)) as digits from exposure
    where is_eligible
),

bands as (
    select unnest(range(max(digits) + 1)) as digits from banded
)

select
    case digits
        when 0 then 'In no list'
        else format('In {:,} to {:,} lists', (10 ** (digits - 1))::bigint, (10 ** digits)::bigint - 1)
    end as band,
    count(banded.digits) as items
from bands
left join banded using (digits)
group by digits
order by digits
