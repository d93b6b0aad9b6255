-- GIVES_OXYGEN(words): 0 for a device such as "None" or "room air", 1 for any other, and null for no device's name.
SELECT CASE
    WHEN REGEXP_MATCHES(LOWER($1), '^ *(none|r[./]?a[.]?|(room *)?air) *$') THEN 0
    WHEN REGEXP_MATCHES(LOWER($1), '[a-z]') AND NOT REGEXP_MATCHES(LOWER($1), '^ *other(/remarks)? *$') THEN 1
END
