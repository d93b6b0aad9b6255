-- One row per admission, with the facts that validation checks.
SELECT
    admission.admission_id,
    patient.subject_id IS NOT NULL AS has_patient,
    admission.discharged_at >= admission.admitted_at AS is_in_time_order,
    CAST(admission.death_conflict AS TEXT) AS death_conflict,
    admission.died_at IS NOT NULL AS has_death
FROM admissions AS admission
LEFT JOIN (SELECT DISTINCT subject_id FROM patients) AS patient
    ON patient.subject_id = admission.subject_id
