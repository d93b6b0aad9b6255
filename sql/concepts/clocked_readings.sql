-- One row per valid reading and clock. A label goes by when things happened, and a score by when
-- they were known (`as_known`). Each concept that has that column keeps the two apart.
SELECT
    reading.admission_id,
    clock.as_known,
    IF(clock.as_known, GREATEST(reading.charted_at, reading.stored_at), reading.charted_at) AS timed_at,
    reading.variable,
    reading.value
FROM judged_readings AS reading
CROSS JOIN (SELECT TRUE AS as_known UNION ALL SELECT FALSE AS as_known) AS clock
WHERE reading.dropped_because IS NULL AND reading.charted_at IS NOT NULL AND reading.admission_id IS NOT NULL
