-- One row per admission with an ICU entry time: its first ICU stay. That entry is time zero.
WITH numbered AS (
    SELECT
        *,
        ROW_NUMBER() OVER (PARTITION BY admission_id ORDER BY entered_at, stay_id) AS stay_number
    FROM icu_stays
    WHERE entered_at IS NOT NULL
)

SELECT
    stay.admission_id,
    stay.stay_id,
    stay.entered_at AS time_zero,
    stay.entered_at + $hours * INTERVAL '1' HOUR AS window_end,
    stay.left_at,
    -- An export may give an open stay a made-up end, in 1900 or in 9999.
    LEAST(
        IF(stay.left_at BETWEEN stay.entered_at AND stay.entered_at + INTERVAL '10' YEAR, stay.left_at, NULL),
        admission.died_at
    ) AS ended_at,
    admission.died_at,
    -- Ages over 89 are pooled, as MIMIC hides them.
    CAST(CASE WHEN stay.age > 89 THEN 90 ELSE stay.age END AS DOUBLE) AS age,
    stay.sex,
    stay.care_unit,
    stay.hospital,
    -- A source that knows only the ICU stay has the admission begin with it.
    NULLIF(HOURS_BETWEEN(admission.admitted_at, stay.entered_at), 0) AS hours_before_icu,
    CAST(COALESCE(FLOOR(HOURS_BETWEEN(stay.entered_at, stay.recorded_from)), 0) AS INTEGER) AS first_hour,
    COALESCE(stay.age < $min_age, FALSE) AS too_young,
    -- Organ donors have accounts that begin after their death.
    COALESCE(admission.died_at < stay.entered_at, FALSE) AS died_before_entry
FROM numbered AS stay
LEFT JOIN admissions AS admission ON admission.admission_id = stay.admission_id
WHERE stay.stay_number = 1
