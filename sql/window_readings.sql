-- One row per reading in the first $hours hours of a first stay.
-- Hour h runs from h hours after time zero up to, but not including, h + 1.
SELECT
    stay.stay_id,
    CAST(FLOOR(DATE_DIFF('second', stay.time_zero, reading.charted_at) / 3600.0) AS INTEGER) AS hour,
    reading.variable,
    reading.value,
    reading.dropped_because
FROM judged_readings AS reading
JOIN first_stays AS stay ON stay.admission_id = reading.admission_id
WHERE reading.charted_at >= stay.time_zero
    AND DATE_DIFF('second', stay.time_zero, reading.charted_at) < $hours * 3600
