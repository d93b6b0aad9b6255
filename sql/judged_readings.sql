-- One row per reading, with its time and the reason to drop it. A valid reading has none.
SELECT
    reading.admission_id,
    CASE
        -- A ward cannot act on a value before someone has entered it.
        WHEN $times_by_when_known AND reading.stored_at > reading.charted_at THEN reading.stored_at
        ELSE reading.charted_at
    END AS known_at,
    reading.variable,
    reading.value,
    COALESCE(plausible.is_vital_sign, FALSE) AS is_vital_sign,
    CASE
        WHEN reading.is_marked_as_error THEN 'marked as an error'
        WHEN reading.value IS NULL THEN 'no number'
        WHEN reading.value < plausible.low OR (reading.value = plausible.low AND NOT plausible.low_is_valid)
            OR reading.value > plausible.high OR (reading.value = plausible.high AND NOT plausible.high_is_valid)
            -- A variable beyond the catalogue has no range, but must fit the hourly sums.
            OR ABS(reading.value) >= 1e12 THEN 'out of range'
    END AS dropped_because
FROM readings AS reading
LEFT JOIN catalogue_variables AS plausible ON plausible.variable = reading.variable
