-- One row per stay in which a reading met the threshold, with when the first one became known.
SELECT stay.admission_id, MIN(reading.known_at) AS known_at
FROM qualifying_readings AS reading
JOIN chosen_stays AS stay ON stay.admission_id = reading.admission_id
WHERE reading.known_at >= stay.entered_at AND COALESCE(reading.known_at < stay.ended_at, TRUE)
GROUP BY stay.admission_id
