-- One row per record.
SELECT
    stay.admission_id,
    stay.subject_id,
    stay.entered_at AS admitted_at,
    stay.left_at AS discharged_at,
    CAST(NULL AS TIMESTAMP) AS died_at,
    outcome.in_hospital_death AS died_in_hospital
FROM icu_stays AS stay
LEFT JOIN raw.outcomes AS outcome ON outcome.recordid = stay.admission_id
