-- One row per stay for which the user's condition is true. A blank cell meets no comparison.
SELECT DISTINCT stay_id, CAST(0 AS DOUBLE) AS met_hour
FROM named_columns
WHERE $condition
