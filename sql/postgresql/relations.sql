-- One row for each table or view of the schema, with its comment and its columns in order.
select
    relname::text,
    obj_description(pg_class.oid, 'pg_class'),
    array(
        select attname::text from pg_attribute
        where attrelid = pg_class.oid and attnum > 0 and not attisdropped
        order by attnum
    )
from pg_class
inner join pg_namespace on relnamespace = pg_namespace.oid
where nspname = $1 and relname = any(string_to_array($2, ','))
