-- How a cell becomes a list, prose or a vector.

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

create macro split_cell(cell, separator) as
case
    when is_bracketed(cell) then bracketed_values(cell)
    else regexp_split_to_array(cell, separator)
end;

create macro prose(cell, year_pattern) as
case
    when ends_with(cell, ')') and not is_missing(cell) then regexp_replace(cell, year_pattern, '')
    when strlen(cell) > 20 or not is_missing(cell) then cell
end;

create macro split_vector(cell) as
try_cast(regexp_split_to_array(trim(cell, '[]{}() '), '\s*[,;|]\s*|\s+') as float[]);

create macro whole_vector(numbers, width) as
case
    when len(numbers) = width and list_count(numbers) = width and isfinite(list_sum(numbers))
        then numbers
end;

-- Words are counted by their spaces, or by their characters in scripts that use no spaces.
create macro word_count(cell) as
1 + strlen(cell) - strlen(replace(cell, ' ', ''))
+ if(regexp_matches(cell, '[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]'), length(cell) // 2, 0);
