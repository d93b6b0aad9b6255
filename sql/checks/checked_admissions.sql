-- One row per admission, with the facts that validation checks.
SELECT
    admission.admission_id,
    patient.subject_id IS NOT NULL AS has_patient,
    admission.discharged_at >= admission.admitted_at AS is_in_time_order,
    -- A source that times no discharge times no death.
    CASE
        WHEN admission.discharged_at IS NOT NULL
            THEN (admission.died_in_hospital = 1) = (admission.died_at IS NOT NULL)
    END AS death_agrees
FROM admissions AS admission
LEFT JOIN (SELECT DISTINCT subject_id FROM patients) AS patient
    ON patient.subject_id = admission.subject_id
