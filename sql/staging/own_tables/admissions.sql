-- One row per stay.
SELECT
    admission_id,
    subject_id,
    entered_at AS admitted_at,
    left_at AS discharged_at,
    CAST(NULL AS TIMESTAMP) AS died_at,
    CAST(NULL AS INTEGER) AS died_in_hospital
FROM icu_stays
