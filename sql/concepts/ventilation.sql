-- One row per period of invasive ventilation. A reading holds until the next, for at most 14 hours.
WITH states AS (
    SELECT admission_id, as_known, timed_at, MAX(value) AS value
    FROM clocked_readings
    WHERE variable = 'ventilated'
    GROUP BY admission_id, as_known, timed_at
),

periods AS (
    SELECT
        admission_id, as_known, value,
        timed_at AS started_at,
        LEAST(
            timed_at + INTERVAL '14' HOUR,
            LEAD(timed_at) OVER (PARTITION BY admission_id, as_known ORDER BY timed_at)
        ) AS ended_at
    FROM states
)

SELECT admission_id, as_known, started_at, ended_at
FROM periods
WHERE value > 0
