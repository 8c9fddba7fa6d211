attach {path} as published (storage_version 'v1.0.0');
use published;
-- FSST packs our text as tightly, and trying a dictionary first costs half as much again.
set disabled_compression_methods = 'dictionary';
