-- One row per stay.
SELECT
    admission_id,
    subject_id,
    entered_at AS admitted_at,
    left_at AS discharged_at,
    CAST(NULL AS INTEGER) AS discharged_dead
FROM icu_stays
