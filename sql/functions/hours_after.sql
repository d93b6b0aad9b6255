-- HOURS_AFTER(start, hours), to the second.
SELECT $1 + CAST(ROUND(($2) * 3600) AS BIGINT) * INTERVAL '1' SECOND
