-- One row per eligible stay, hour and variable that has a valid reading.
SELECT
    reading.stay_id,
    reading.hour,
    reading.variable,
    -- A decimal sum is exact, so the mean does not depend on the engine or the order of rows.
    CAST(SUM(CAST(reading.value AS DECIMAL(30, 12))) AS DOUBLE) / COUNT(*) AS value
FROM window_readings AS reading
JOIN cohort ON cohort.stay_id = reading.stay_id
WHERE reading.dropped_because IS NULL
GROUP BY reading.stay_id, reading.hour, reading.variable
