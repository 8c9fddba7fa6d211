-- Offenders: rows of a catalogue or of users without a usable id. A row that is wholly blank is not one.
with judged as (
    select
        position,
        case
            when id is null then 'the {noun} id is empty'
            when strlen(id) > {max_id_bytes} then 'the id is over the limit of {max_id_bytes} bytes'
            when is_total(id) and is_last then 'the row is a total'
        end as cause,
        left(text, 1000) as text
    from suspects
)

select position, cause, text from judged where cause is not null and text <> ''
