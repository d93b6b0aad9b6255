-- One row per period with one weight. An admission's first weight also holds before it was taken,
-- so this is for labels, and never for an input.
WITH weighed AS (
    SELECT admission_id, timed_at, MAX(value) AS kg
    FROM clocked_readings
    WHERE variable = 'weight' AND NOT as_known
    GROUP BY admission_id, timed_at
)

SELECT
    admission_id,
    kg,
    CASE WHEN ROW_NUMBER() OVER in_order > 1 THEN timed_at END AS started_at,
    LEAD(timed_at) OVER in_order AS ended_at
FROM weighed
WINDOW in_order AS (PARTITION BY admission_id ORDER BY timed_at)
