-- One row per stay under study. `time_zeros` is `first_readings.sql`, on hours that count from the stay's start.
SELECT stay.*, reading.known_at AS time_zero
FROM chosen_stays AS stay
LEFT JOIN time_zeros AS reading ON reading.admission_id = stay.admission_id
