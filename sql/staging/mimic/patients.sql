-- One row per patient.
SELECT subject_id
FROM raw.patients
