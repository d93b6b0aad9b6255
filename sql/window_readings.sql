-- One row per reading in the first $hours hours of a first stay.
-- Hour h runs from h hours after time zero up to, but not including, h + 1.
SELECT
    stay.stay_id,
    CAST(FLOOR(HOURS_BETWEEN(stay.time_zero, reading.known_at)) AS INTEGER) AS hour,
    reading.variable,
    reading.value,
    reading.is_vital_sign,
    reading.is_amount,
    reading.dropped_because
FROM judged_readings AS reading
JOIN first_stays AS stay ON stay.admission_id = reading.admission_id
WHERE reading.known_at >= stay.time_zero AND reading.known_at < stay.window_end
    AND reading.note IS DISTINCT FROM 'not mapped'
