-- One row per patient. Each has one admission.
SELECT subject_id
FROM admissions
