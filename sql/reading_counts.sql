-- One row per variable and outcome: the readings in the cohort's window that were kept or dropped.
SELECT
    reading.variable,
    COALESCE(reading.dropped_because, 'valid') AS outcome,
    COUNT(*) AS n_readings
FROM window_readings AS reading
JOIN cohort ON cohort.stay_id = reading.stay_id
GROUP BY reading.variable, reading.dropped_because
