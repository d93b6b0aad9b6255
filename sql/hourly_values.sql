-- One row per first stay, hour, variable and fate: the valid readings' mean, or their sum if they
-- are amounts, or else a count of those that were dropped for one reason.
SELECT
    stay_id,
    hour,
    variable,
    COALESCE(dropped_because, 'valid') AS outcome,
    CAST(COUNT(*) AS INTEGER) AS n_readings,
    -- A decimal sum is exact, so the mean does not depend on the engine or the order of rows.
    CAST(SUM(CAST(IF(dropped_because IS NULL, value, NULL) AS DECIMAL(30, 12))) AS DOUBLE)
        / IF(is_amount, 1, COUNT(*)) AS value
FROM window_readings
GROUP BY stay_id, hour, variable, is_amount, dropped_because
