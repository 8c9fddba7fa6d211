attach {path} as published (storage_version 'v1.0.0');
use published;
-- FSST packs our text as tightly, and trying a dictionary first costs half as much again.
set disabled_compression_methods = 'dictionary';
-- Nothing is ever deleted, so merging part-filled row groups would only write the tables twice.
set max_vacuum_tasks = 0;
