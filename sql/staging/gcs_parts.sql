-- One row per reading of the GCS, or of a part of it.
SELECT admission_id, charted_at, stored_at, replaced_at, variable, value
FROM staged_readings
WHERE variable IN ('gcs', 'gcs_eye', 'gcs_verbal', 'gcs_motor') AND note IS DISTINCT FROM 'restated'
