-- One row per spelling that is a value, with the spelling that most known items use for it.
with keyed as (
    select
        position,
        trimmed(spelling) as spelling,
        coalesce(nullif(rtrim(trimmed(key), '.'), ''), key) as key,
        known_count
    from spellings
    where not is_missing(spelling)
)

select
    position,
    first(spelling) over (partition by key order by known_count desc, spelling) as label
from keyed
order by label;
