-- One row per admission with an ICU entry time: its first ICU stay. That entry is time zero.
WITH numbered AS (
    SELECT
        *,
        ROW_NUMBER() OVER (PARTITION BY admission_id ORDER BY entered_at, stay_id) AS stay_number
    FROM icu_stays
    WHERE entered_at IS NOT NULL
)

SELECT
    admission_id,
    stay_id,
    entered_at AS time_zero,
    entered_at + $hours * INTERVAL '1' HOUR AS window_end,
    left_at,
    -- Ages over 89 are pooled, as MIMIC hides them.
    CAST(CASE WHEN age > 89 THEN 90 ELSE age END AS DOUBLE) AS age,
    sex,
    care_unit
FROM numbered
WHERE stay_number = 1
