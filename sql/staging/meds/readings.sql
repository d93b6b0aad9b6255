-- One row per reading. Infusions, prescriptions and cultures are not read from MEDS.
SELECT * FROM charted_readings
UNION ALL SELECT * FROM gcs_readings
UNION ALL SELECT * FROM output_readings
UNION ALL SELECT * FROM lab_results
