-- The macros that only a catalogue's cells need.

create macro is_bracketed(cell) as
(starts_with(cell, '[') and ends_with(cell, ']'))
or (starts_with(cell, '{') and ends_with(cell, '}') and not contains(cell, ':'));

create macro unquoted(piece) as
case when piece[1] in ('"', '''') then regexp_replace(piece[2:-2], '\\(.)', '\1', 'g') else piece end;

-- JSON, or a list as Python or PostgreSQL prints it. A list of records gives their names.
create macro bracketed_values(cell) as
case
    when starts_with(cell, '[{')
        then [
            unquoted(piece) for piece in regexp_extract_all(
                cell, '["'']name["'']:\s*("(?:[^"\\]|\\.)*"|''(?:[^''\\]|\\.)*'')', 1
            )
        ]
    when json_valid(cell) then json_extract_string(cell, '$[*]')
    else [
        unquoted(piece) for piece in regexp_extract_all(
            cell[2:-2], '"(?:[^"\\]|\\.)*"|''(?:[^''\\]|\\.)*''|[^,\s][^,]*'
        )
    ]
end;

-- JSON, or an object as Python prints it.
create macro as_json(cell) as
case
    when json_valid(cell) then cell
    else regexp_replace(
        regexp_replace(cell, '"([^"]*)"|''([^''"]*)''', '"\1\2"', 'g'),
        '": (True|False|None|nan)([,}])', '": "\1"\2', 'g'
    )
end;

create macro split_vector(cell) as
try_cast(regexp_split_to_array(trim(cell, '[]{}() '), '\s*[,;|]\s*|\s+') as float[]);

create macro unambiguous(one, other) as
case when coalesce(one = other, true) then coalesce(one, other) end;

-- Words are counted by their spaces, or by their characters in scripts that use no spaces.
create macro word_count(cell) as
1 + strlen(cell) - strlen(replace(cell, ' ', ''))
+ if(regexp_matches(cell, '[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]'), length(cell) // 2, 0);
