-- Deliveries to one schema take turns. One whose machine has vanished soon gives its turn up.
select
    set_config('lock_timeout', '5min', true),
    set_config('tcp_keepalives_idle', '60', true),
    pg_advisory_xact_lock(hashtext('firstlight ' || $1))::text
