-- One row per reading of a stay under study, of a variable that the study reads.
SELECT
    COALESCE(stay.patienthealthsystemstayid, -1) AS admission_id,
    MINUTES_AFTER(COALESCE(stay.entered_at, CAST('2100-01-01' AS TIMESTAMP)), reading.charted) AS charted_at,
    MINUTES_AFTER(stay.entered_at, reading.stored) AS stored_at,
    reading.variable,
    reading.value,
    CAST(NULL AS TEXT) AS unit,
    reading.note,
    CAST(NULL AS TIMESTAMP) AS replaced_at
FROM offset_readings AS reading
LEFT JOIN unit_stays AS stay ON stay.patientunitstayid = reading.patientunitstayid
WHERE COALESCE(stay.is_studied, TRUE) AND reading.variable IN (SELECT variable FROM catalogue_read)
UNION ALL
SELECT * FROM corrections
UNION ALL
SELECT *, CAST(NULL AS TIMESTAMP) FROM course_readings
