-- One row per time that urine was charted in a first stay: the millilitres charted in the last 6,
-- 12 and 24 hours, and the hours in which they were passed. An amount was passed since the one
-- before it, and a stay's first in one hour. So one that was charted just 6 hours ago was passed
-- before those hours, and is not in them. A sum is null if any of its amounts is unknown.
WITH amounts AS (
    SELECT
        reading.admission_id, reading.as_known, reading.timed_at,
        CAST(ROUND(HOURS_BETWEEN(stay.entered_at, reading.timed_at) * 3600) AS BIGINT) AS second_of_stay,
        -- Decimals, so that no threshold depends on the order of a sum.
        SUM(CAST(reading.value AS DECIMAL(18, 4))) AS ml,
        COUNT(*) - COUNT(reading.value) AS n_unknown
    FROM clocked_readings AS reading
    JOIN first_stays AS stay ON stay.admission_id = reading.admission_id
    WHERE reading.variable = 'urine' AND reading.timed_at >= stay.entered_at
    GROUP BY reading.admission_id, reading.as_known, reading.timed_at, stay.entered_at
),

timed AS (
    SELECT
        *,
        COALESCE(
            second_of_stay - LAG(second_of_stay) OVER (PARTITION BY admission_id, as_known ORDER BY second_of_stay),
            3600
        ) AS n_seconds
    FROM amounts
)

SELECT
    admission_id, as_known, timed_at,
    CAST(IF(SUM(n_unknown) OVER last_6 = 0, SUM(ml) OVER last_6, NULL) AS DOUBLE) AS ml_6,
    CAST(IF(SUM(n_unknown) OVER last_12 = 0, SUM(ml) OVER last_12, NULL) AS DOUBLE) AS ml_12,
    CAST(IF(SUM(n_unknown) OVER last_24 = 0, SUM(ml) OVER last_24, NULL) AS DOUBLE) AS ml_24,
    CAST(SUM(n_seconds) OVER last_6 AS DOUBLE) / 3600 AS hours_6,
    CAST(SUM(n_seconds) OVER last_12 AS DOUBLE) / 3600 AS hours_12,
    CAST(SUM(n_seconds) OVER last_24 AS DOUBLE) / 3600 AS hours_24
FROM timed
WINDOW
    last_6 AS (PARTITION BY admission_id, as_known ORDER BY second_of_stay RANGE BETWEEN 21599 PRECEDING AND CURRENT ROW),
    last_12 AS (PARTITION BY admission_id, as_known ORDER BY second_of_stay RANGE BETWEEN 43199 PRECEDING AND CURRENT ROW),
    last_24 AS (PARTITION BY admission_id, as_known ORDER BY second_of_stay RANGE BETWEEN 86399 PRECEDING AND CURRENT ROW)
