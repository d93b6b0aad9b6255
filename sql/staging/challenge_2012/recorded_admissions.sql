-- One row per record or outcome. An outcome whose record is missing counts as having no ICU stay.
SELECT
    COALESCE(stay.admission_id, outcome.recordid) AS admission_id,
    COALESCE(stay.subject_id, outcome.recordid) AS subject_id,
    stay.entered_at AS admitted_at,
    stay.left_at AS discharged_at,
    outcome.in_hospital_death AS discharged_dead
FROM icu_stays AS stay
FULL JOIN raw.outcomes AS outcome ON outcome.recordid = stay.admission_id
