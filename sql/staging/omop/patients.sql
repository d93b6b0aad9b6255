-- One row per patient.
SELECT person_id AS subject_id
FROM raw.person
