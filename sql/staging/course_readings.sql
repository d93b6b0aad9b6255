-- One row per hour of a treatment that runs, and a 0 once it has stopped. Values are carried
-- forward, so the 0 comes again an hour later, in an hour whose mean it has to itself.
WITH steps AS (
    SELECT *, UNNEST(GENERATE_SERIES(0, n_more_hours)) AS step
    FROM (
        SELECT *, CAST(LEAST(GREATEST(CEIL(HOURS_BETWEEN(started_at, ended_at)) - 1, 0), 2400) AS INTEGER) AS n_more_hours
        FROM timed_courses
    ) AS course
),

running AS (
    SELECT
        admission_id, HOURS_AFTER(started_at, step) AS charted_at, stored_at, variable, value,
        GREATEST(ended_at, stored_at) AS lapses_at
    FROM steps
    UNION ALL
    SELECT
        admission_id, charted_at, stored_at, variable, value,
        HOURS_AFTER(GREATEST(charted_at, stored_at), lasts_hours) AS lapses_at
    FROM charted_courses
),

-- In the order in which they were known, so that no 0 depends on a later reading.
in_order AS (
    SELECT
        admission_id, variable,
        MAX(lapses_at) OVER by_time AS lapses_at,
        LEAD(GREATEST(charted_at, stored_at)) OVER by_time AS next_known_at
    FROM running
    WINDOW by_time AS (PARTITION BY admission_id, variable ORDER BY GREATEST(charted_at, stored_at))
),

stopped AS (
    SELECT admission_id, variable, next_known_at, HOURS_AFTER(lapses_at, later.n_hours) AS stopped_at
    FROM in_order
    CROSS JOIN (SELECT 0 AS n_hours UNION ALL SELECT 1 AS n_hours) AS later
)

SELECT admission_id, charted_at, stored_at, variable, value, CAST(NULL AS TEXT) AS unit, CAST(NULL AS TEXT) AS note
FROM running
UNION ALL
SELECT admission_id, stopped_at, stopped_at, variable, 0, NULL, NULL
FROM stopped
WHERE COALESCE(next_known_at > stopped_at, TRUE)
