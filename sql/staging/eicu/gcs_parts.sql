-- One row per reading of the GCS, or of a part of it. This spares the other readings a second pass.
SELECT
    stay.patienthealthsystemstayid AS admission_id,
    MINUTES_AFTER(stay.entered_at, reading.charted) AS charted_at,
    MINUTES_AFTER(stay.entered_at, reading.stored) AS stored_at,
    CAST(NULL AS TIMESTAMP) AS replaced_at,
    reading.variable,
    reading.number AS value
FROM nursing_readings AS reading
JOIN unit_stays AS stay ON stay.patientunitstayid = reading.patientunitstayid AND stay.is_first
WHERE reading.variable IN ('gcs', 'gcs_eye', 'gcs_verbal', 'gcs_motor') AND 'gcs' IN (SELECT variable FROM catalogue_read)
