-- BOUND_IN(words): the number in a result such as "<5" or "GREATER THAN 10", and otherwise null.
SELECT CASE
    WHEN REGEXP_MATCHES(UPPER($1), '^ *([<>≤≥]=?|(GREATER|LESS) +THAN) *-?[.]?[0-9]')
        THEN CAST(REPLACE(REGEXP_EXTRACT($1, '-?[0-9,]*[.]?[0-9]+'), ',', '') AS DOUBLE)
END
