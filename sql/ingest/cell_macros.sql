-- How a cell of text is read. Each macro gives null for a cell that it cannot read.

create macro trimmed(cell) as
nullif(trim(cell, ' ' || chr(9) || chr(10) || chr(13) || chr(0) || chr(160) || chr(65279)), '');

-- What exports and spreadsheets write where there is no value.
create macro missing_words() as [
    'na', 'n/a', 'n.a.', '#n/a', '<na>', 'nan', 'nat', 'null', 'none', '\n', '-', '--', '?',
    'unknown', '(not set)', '(blank)', '(no genres listed)', '0000-00-00', '0000-00-00 00:00:00'
];

create macro is_missing(cell) as
coalesce(list_contains(missing_words(), lower(trimmed(cell))), true);

create macro is_total(cell) as
regexp_full_match(trimmed(cell), '(?i)(grand |sub-?)?totals?:?');

-- A whole number that passed through a float or a decimal column is written as 11.0 or 190.00.
create macro as_id(cell) as
case
    when contains(cell, '.0') then regexp_replace(trimmed(cell), '^(-?[1-9]\d*|0)\.0+$', '\1')
    else trimmed(cell)
end;

-- A float holds whole ids exactly only up to 2^53. Data frames make floats of ids beside a gap.
create macro float_as_id(cell) as
case
    when isnan(cell) then null
    when cell = trunc(cell) and abs(cell) <= 9007199254740992 then cell::bigint::varchar
    else cell::varchar
end;

create macro finite(number) as
case when isfinite(number) then number end;

create macro as_flag(cell) as
case
    when lower(cell) in ('true', 'yes', 'y', 't') then true
    when lower(cell) in ('false', 'no', 'n', 'f') then false
    when try_cast(cell as double) in (0, 1) then try_cast(cell as double) = 1
end;

-- The digits of "$1,200.50" or "12,5 kg", and what is written around them.
create macro digits_of(cell) as
regexp_replace(
    regexp_extract(
        translate(cell, '−０１２３４５６７８９．', '-0123456789.'),
        '^\s*[-+]?\p{Sc}?\s*([-+]?[.,]?\d(?:[\d.,''\p{Zs}]*\d)?(?:[eE][-+]?\d+)?)'
        || '(?:\p{Zs}*(?:\p{Sc}|%)|\p{Zs}+\pL{1,7}\.?|(?:[kcm]?[gml]|oz|lbs?|min))?\s*$',
        1
    ),
    '[''\p{Zs}](\d{3})', '\1', 'g'
);

create macro unit_of(cell) as
lower(regexp_replace(cell, '\d[eE][-+]?\d+|[-+−\p{Nd}.．,''\s\p{Zs}]', '', 'g'));

create macro sign_of(cell) as
if(regexp_matches(cell, '^\s*[-−]'), -1, 1);

create macro plain_number(cell) as
finite(try_cast(cell as double));

create macro point_number(cell) as
coalesce(
    plain_number(cell),
    case
        when regexp_full_match(digits_of(cell), '[-+]?(\d*|\d{1,3}(,\d\d)*(,\d{3})+)(\.\d+)?')
            then sign_of(cell) * try_cast(replace(digits_of(cell), ',', '') as double)
    end
);

create macro comma_number(cell) as
point_number(translate(cell, ',.', '.,'));

-- From the year 1 to the year 9999.
create macro real_time(seconds) as
case when seconds between -62135596800 and 253402300799 then floor(seconds)::bigint end;

-- A time without its weekday, and its zone, as in "-0500", "Z", "GMT+1 (CET)" or "PDT".
create macro zoned_pieces(cell) as
regexp_extract(
    cell,
    '^\s*(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,?\s+)?'
    || '([^:]*|.*?\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s*[AaPp][Mm])?)'
    || '\s*(Z|UTC?|GMT|[ECMP][SD]T|BST|[CEW]ES?T|JST)?\s*'
    || '(?:([-+])(\d\d?):?(\d\d)?\s*(?:[A-Z]{3,5}|[(\[].*[)\]])?)?\s*$',
    ['local', 'zone', 'sign', 'hours', 'minutes']
);

-- DuckDB knows no summer times by their short names, and takes BST for Bangladesh's.
create macro offset_seconds(pieces) as
3600 * coalesce(
    try_cast(pieces['sign'] || '1' as integer)
    * (try_cast(pieces['hours'] as integer) + coalesce(try_cast(pieces['minutes'] as integer), 0) / 60),
    map {
        'EST': -5, 'EDT': -4, 'CST': -6, 'CDT': -5, 'MST': -7, 'MDT': -6, 'PST': -8, 'PDT': -7,
        'BST': 1, 'WEST': 1, 'CET': 1, 'CEST': 2, 'EET': 2, 'EEST': 3, 'JST': 9
    }[pieces['zone']],
    0
);

create macro iso_time(cell) as
case
    -- Only the slower cast minds an offset from UTC.
    when cell like '____-__-_____:__:__' or cell like '____-__-__'
        then epoch_ms(try_cast(cell as timestamp))
    when cell like '____-__-__ __:__:__ _____' and substr(cell, 21, 1) in ('-', '+')
        then epoch_ms(try_cast(left(cell, 19) || right(cell, 5) as timestamptz))
    when cell like '%BST' then null
    when cell like '____-%' or cell like '____/%'
        then epoch_ms(try_cast(cell as timestamptz))
end / 1000;

-- Seconds would be past the year 5000 where milliseconds begin, and so on to nanoseconds.
create macro epoch_seconds(number) as
number / case
    when abs(number) < 1e11 then 1
    when abs(number) < 1e14 then 1e3
    when abs(number) < 1e17 then 1e6
    else 1e9
end;

-- An ISO date, or whole epoch seconds or milliseconds. Sure only from 1973 to 2286.
create macro plain_time(cell) as
case
    when cell like '____-%' then iso_time(cell)
    when strlen(cell) = 13 then try_cast(cell as bigint) / 1000
    else try_cast(cell as bigint)
end;

-- Two digits in the year's place are tried first, because %Y would take 24 for the year 24.
create macro with_clocks(day) as
[
    day, day || ' %H:%M', day || ' %H:%M:%S', day || ' %H:%M:%S.%f', day || ' %I:%M %p',
    day || ' %I:%M:%S %p'
];

create macro spaced_date(cell) as
regexp_replace(
    regexp_replace(trimmed(cell), '^(\w+)[-/.\s]+(\w+)[-/.,\s]+(\d+)[,T:\s]*', '\1 \2 \3 '), ' $', ''
);

create macro local_time(cell, is_day_first) as
epoch(coalesce(
    case
        when not regexp_matches(cell, '^\s*\d\d?[-/.]\d\d?[-/.]\d\d') then null
        when is_day_first
            then try_strptime(spaced_date(cell), with_clocks('%d %m %y') || with_clocks('%d %m %Y'))
        else try_strptime(spaced_date(cell), with_clocks('%m %d %y') || with_clocks('%m %d %Y'))
    end,
    case
        when regexp_full_match(cell, '(1[5-9]|20)\d\d') then try_strptime(cell, '%Y')
        when regexp_matches(cell, '^\s*\d{4}[-/.]\d')
            then coalesce(
                try_strptime(spaced_date(cell), with_clocks('%Y %m %d')),
                try_cast(trimmed(cell) as timestamptz)::timestamp,
                try_strptime(trimmed(cell), '%Y-%m')
            )
        when regexp_matches(cell, '^\s*(\d\d?[-.\s/]+[A-Za-z]{3}|[A-Za-z]{3,9}\.? \d)')
            then try_strptime(
                spaced_date(cell),
                with_clocks('%d %b %y') || with_clocks('%d %b %Y') || with_clocks('%d %B %Y')
                || with_clocks('%b %d %Y') || with_clocks('%B %d %Y')
            )
    end
));

-- Any of those, also with a weekday before it, as in mail and feeds, or a zone after it.
create macro written_time(cell, is_day_first) as
coalesce(
    -- Most such dates become ISO when their pieces swap places, which is far cheaper than formats.
    case when regexp_matches(cell, '^\d\d?[-/.]\d\d?[-/.]\d{4}( [\d:]+)?$') then epoch(try_cast(
        case
            when is_day_first then regexp_replace(cell, '^(\d+).(\d+).(\d+)', '\3-\2-\1')
            else regexp_replace(cell, '^(\d+).(\d+).(\d+)', '\3-\1-\2')
        end as timestamp
    )) end,
    -- The lambda names the pieces, which a macro would work out again at each mention.
    list_transform(
        [zoned_pieces(cell)],
        lambda pieces: local_time(pieces['local'], is_day_first) - offset_seconds(pieces)
    )[1]
);

-- Users and items are laid out by this hash, because id order tends to be age order.
create macro id_key(id, seed) as
md5_number_lower(seed::varchar || ':' || id);
