-- One row per creatinine, urine or dialysis reading from a week before a first stay to its end, with
-- the stage of kidney injury that it shows (KDIGO, 2012), by when it happened. Long-term
-- dialysis is an injury that the stay began with.
WITH results AS (
    SELECT
        reading.admission_id, reading.timed_at, reading.variable,
        -- In decimals, a rise from 0.9 to 1.2 is exactly 0.3.
        CAST(reading.value AS DECIMAL(10, 3)) AS value,
        CAST(ROUND(HOURS_BETWEEN(stay.entered_at, reading.timed_at) * 3600) AS BIGINT) AS second_of_stay
    FROM clocked_readings AS reading
    JOIN first_stays AS stay ON stay.admission_id = reading.admission_id
    WHERE reading.variable IN ('creatinine', 'dialysis') AND NOT reading.as_known
        AND reading.timed_at >= stay.entered_at - INTERVAL '7' DAY
),

creatinine AS (
    SELECT
        admission_id, timed_at, value,
        MIN(value) OVER (PARTITION BY admission_id ORDER BY second_of_stay RANGE BETWEEN 172800 PRECEDING AND 1 PRECEDING)
            AS lowest_in_48_hours,
        MIN(value) OVER (PARTITION BY admission_id ORDER BY second_of_stay RANGE BETWEEN 604800 PRECEDING AND 1 PRECEDING)
            AS lowest_in_7_days
    FROM results
    WHERE variable = 'creatinine'
),

staged AS (
    SELECT admission_id, timed_at, 'creatinine' AS criterion, CASE
        WHEN value >= 3 * lowest_in_7_days THEN 3
        WHEN value >= 4 AND (value >= lowest_in_48_hours + 0.3 OR value >= 1.5 * lowest_in_7_days) THEN 3
        WHEN value >= 2 * lowest_in_7_days THEN 2
        WHEN value >= lowest_in_48_hours + 0.3 OR value >= 1.5 * lowest_in_7_days THEN 1
        ELSE 0
    END AS stage, lowest_in_7_days IS NOT NULL AS can_show_injury
    FROM creatinine

    UNION ALL
    SELECT urine.admission_id, urine.timed_at, 'urine' AS criterion, CASE
        -- After twelve hours with nothing charted, little urine more likely means little charting.
        WHEN urine.timed_at < stay.entered_at + INTERVAL '6' HOUR OR hours_6 < 6 OR hours_6 >= 12 THEN 0
        WHEN (hours_24 >= 24 AND ml_24 < 0.3 * kg * hours_24) OR (hours_12 >= 12 AND ml_12 <= 0) THEN 3
        WHEN hours_12 >= 12 AND ml_12 < 0.5 * kg * hours_12 THEN 2
        WHEN ml_6 < 0.5 * kg * hours_6 THEN 1
        ELSE 0
    END AS stage, ml_6 IS NOT NULL AS can_show_injury
    FROM urine_output AS urine
    JOIN first_stays AS stay ON stay.admission_id = urine.admission_id
    JOIN weights AS weight ON weight.admission_id = urine.admission_id
        AND COALESCE(urine.timed_at >= weight.started_at, TRUE) AND COALESCE(urine.timed_at < weight.ended_at, TRUE)
    WHERE NOT urine.as_known

    UNION ALL
    SELECT admission_id, timed_at, 'dialysis' AS criterion, 3 AS stage, TRUE AS can_show_injury
    FROM results
    WHERE variable = 'dialysis' AND value > 0

    UNION ALL
    SELECT admission_id, entered_at, 'chronic dialysis' AS criterion, 3 AS stage, TRUE AS can_show_injury
    FROM first_stays
    WHERE admission_id IN (SELECT admission_id FROM chronic_dialysis)
)

SELECT staged.admission_id, staged.timed_at, staged.criterion, staged.stage, staged.can_show_injury
FROM staged
JOIN first_stays AS stay ON stay.admission_id = staged.admission_id
WHERE COALESCE(staged.timed_at <= stay.ended_at, TRUE)
