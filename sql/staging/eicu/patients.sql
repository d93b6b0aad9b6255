-- One row per patient, even one who was only ever in a step-down unit.
SELECT DISTINCT uniquepid AS subject_id
FROM raw.patient
