-- One row per admission with an ICU entry time: its first ICU stay. A study of all stays runs the
-- SQL again for the second stays, and so on.
WITH numbered AS (
    SELECT
        *,
        ROW_NUMBER() OVER (PARTITION BY admission_id ORDER BY entered_at, stay_id) AS stay_number,
        -- Where all admissions begin at one made-up time, age is all that puts them in order.
        ROW_NUMBER() OVER (PARTITION BY subject_id ORDER BY entered_at, age, admission_id, stay_id) AS number_in_patient
    FROM icu_stays
    WHERE entered_at IS NOT NULL
)

SELECT
    stay.admission_id, stay.stay_id, stay.entered_at, stay.left_at, stay.recorded_from,
    stay.age, stay.sex, stay.care_unit, stay.hospital, stay.number_in_patient,
    admission.admitted_at, admission.died_at,
    -- An export may give an open stay a made-up end, in 1900 or in 9999.
    LEAST(
        IF(stay.left_at BETWEEN stay.entered_at AND stay.entered_at + INTERVAL '10' YEAR, stay.left_at, NULL),
        admission.died_at
    ) AS ended_at
FROM numbered AS stay
LEFT JOIN admissions AS admission ON admission.admission_id = stay.admission_id
WHERE stay.stay_number = $stay_number
