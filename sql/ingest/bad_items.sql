-- Offenders: catalogue rows without a usable id. A row that is wholly blank is not one.
with numbered as (
    select *, row_number() over () - 1 as position from {relation}
),

judged as (
    select
        position,
        case
            when item_id is null then 'the item id is empty'
            when strlen(item_id) > {max_id_bytes} then 'the id is over the limit of {max_id_bytes} bytes'
            when is_total(item_id) and position = max(position) filter (item_id is not null) over ()
                then 'the row is a total'
        end as cause,
        case when cause is not null then left(concat_ws(', ', {cells}), 1000) end as text
    from numbered
)

select position, cause, text from judged where text <> ''
