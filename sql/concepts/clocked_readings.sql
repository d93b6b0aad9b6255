-- One row per valid reading and clock. A label goes by when things happened and by final values. A
-- score goes by when they were known (`as_known`), and holds a value until it is corrected. Each
-- concept that has that column keeps the two apart. Urine of an unknown amount has a row with no value.
SELECT
    reading.admission_id,
    clock.as_known,
    IF(clock.as_known, GREATEST(reading.charted_at, reading.stored_at), reading.charted_at) AS timed_at,
    reading.replaced_at,
    reading.variable,
    IF(reading.dropped_because IS NULL, reading.value, NULL) AS value
FROM judged_readings AS reading
CROSS JOIN (SELECT TRUE AS as_known UNION ALL SELECT FALSE AS as_known) AS clock
WHERE reading.charted_at IS NOT NULL AND reading.admission_id IS NOT NULL AND reading.note IS DISTINCT FROM 'restated'
    AND (
        reading.dropped_because IS NULL
        OR (reading.variable = 'urine' AND reading.dropped_because IN ('irrigant', 'no number', 'out of range'))
    )
    AND (reading.replaced_at IS NULL OR (clock.as_known AND reading.replaced_at > reading.stored_at))
    AND NOT (clock.as_known AND reading.note IS NOT DISTINCT FROM 'a late correction')
