-- Kidney injury by the conventions that mimic-code has for MIMIC-III, for comparing with studies
-- that used them. Copy this to sql/labels/ in a workspace. It departs from KDIGO: see outcomes.md.
WITH timed AS (
    SELECT
        reading.admission_id, reading.variable, reading.charted_at, stay.ended_at,
        CAST(ROUND(HOURS_BETWEEN(stay.time_zero, reading.charted_at) * 60) AS BIGINT) AS minute_of_stay,
        SUM(reading.value) AS total,
        MAX(reading.value) AS value
    FROM measurements AS reading
    JOIN first_stays AS stay ON stay.admission_id = reading.admission_id
    WHERE reading.variable IN ('creatinine', 'urine', 'weight')
    GROUP BY reading.admission_id, reading.variable, reading.charted_at, stay.time_zero, stay.ended_at
),

-- From 6 hours before entry to a week after it, even if the stay has ended.
creatinine AS (
    SELECT
        *,
        MIN(value) OVER (PARTITION BY admission_id ORDER BY minute_of_stay RANGE BETWEEN 2880 PRECEDING AND 1 PRECEDING) AS in_48_hours,
        MIN(value) OVER (PARTITION BY admission_id ORDER BY minute_of_stay RANGE BETWEEN 10080 PRECEDING AND 1 PRECEDING) AS in_7_days
    FROM timed
    WHERE variable = 'creatinine' AND minute_of_stay BETWEEN -360 AND 10080
),

-- A window's first amount counts as one hour's, however long the gap before it.
urine AS (
    SELECT
        now.admission_id, now.charted_at, span.least_hours, span.least_rate,
        SUM(past.total) AS ml,
        1 + (now.minute_of_stay - MIN(past.minute_of_stay)) / 60 AS n_hours
    FROM timed AS now
    JOIN timed AS past ON past.admission_id = now.admission_id
        AND past.minute_of_stay BETWEEN now.minute_of_stay - 1380 AND now.minute_of_stay
    JOIN (VALUES (5, 2, 0.5), (11, 5, 0.5), (23, 11, 0.3)) AS span (hours_back, least_hours, least_rate)
        ON past.minute_of_stay >= now.minute_of_stay - 60 * span.hours_back
    WHERE now.variable = 'urine' AND past.variable = 'urine' AND past.minute_of_stay >= 0
        AND now.minute_of_stay > 360 AND COALESCE(now.charted_at <= now.ended_at, TRUE)
    GROUP BY now.admission_id, now.charted_at, now.minute_of_stay, span.least_hours, span.least_rate
),

weighed AS (
    SELECT
        admission_id, value AS kg,
        CASE WHEN ROW_NUMBER() OVER in_order > 1 THEN charted_at END AS started_at,
        LEAD(charted_at) OVER in_order AS ended_at
    FROM timed
    WHERE variable = 'weight'
    WINDOW in_order AS (PARTITION BY admission_id ORDER BY charted_at)
)

SELECT admission_id, 1 AS label, charted_at AS occurred_at
FROM creatinine
WHERE value >= in_48_hours + 0.3 OR value >= 1.5 * in_7_days
UNION ALL
SELECT urine.admission_id, 1, urine.charted_at
FROM urine
JOIN weighed ON weighed.admission_id = urine.admission_id
    AND COALESCE(urine.charted_at >= weighed.started_at, TRUE) AND COALESCE(urine.charted_at < weighed.ended_at, TRUE)
WHERE n_hours >= least_hours AND ml < least_rate * kg * n_hours
