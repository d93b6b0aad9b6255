-- One row per stay with a qualifying reading in the criterion's window, and the hour of the first.
SELECT stay.stay_id, MIN(HOURS_BETWEEN(stay.time_zero, reading.known_at)) AS met_hour
FROM qualifying_readings AS reading
JOIN first_stays AS stay ON stay.admission_id = reading.admission_id
WHERE HOURS_BETWEEN(stay.time_zero, reading.known_at) >= -$lookback_hours
    AND HOURS_BETWEEN(stay.time_zero, reading.known_at) < $within_hours
GROUP BY stay.stay_id
