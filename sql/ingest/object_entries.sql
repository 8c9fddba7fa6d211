-- One row per key of each cell that is a JSON object, or an array of objects with a name and a value.
with objects as (
    select position, as_json(cell) as cell from cells
),

entries as (
    select cells.position, entry.key, entry.value, starts_with(cell, '[') as is_array
    from (from objects where json_valid(cell)) as cells, json_each(cell) as entry
),

named as (
    select
        position,
        if(is_array, coalesce(value ->> 'name', value ->> 'key'), key) as key,
        if(is_array, coalesce(value ->> 'value', value ->> 'values', value ->> 'options'), value ->> '$')
            as value
    from entries
)

select position, key, value from named where key <> '' and value is not null
