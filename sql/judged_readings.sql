-- One row per reading, with the reason to drop it. A valid reading has none.
SELECT
    reading.admission_id,
    reading.charted_at,
    reading.variable,
    reading.value,
    CASE
        WHEN reading.is_marked_as_error THEN 'marked as an error'
        WHEN reading.value IS NULL THEN 'no number'
        WHEN reading.value <= plausible.low
            OR reading.value > plausible.high
            OR (reading.value = plausible.high AND NOT plausible.high_is_valid) THEN 'out of range'
    END AS dropped_because
FROM readings AS reading
LEFT JOIN catalogue_variables AS plausible ON plausible.variable = reading.variable
