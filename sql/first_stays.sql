-- One row per admission with an ICU entry time: its first ICU stay. That entry is time zero.
WITH numbered AS (
    SELECT
        admission_id,
        stay_id,
        entered_at,
        age,
        ROW_NUMBER() OVER (PARTITION BY admission_id ORDER BY entered_at, stay_id) AS stay_number
    FROM icu_stays
    WHERE entered_at IS NOT NULL
)

SELECT admission_id, stay_id, entered_at AS time_zero, age
FROM numbered
WHERE stay_number = 1
