-- One row per reading of the source, and per GCS total that its parts add up to.
-- `replaced_at` is when a correction took its place. It is null for a final value.
SELECT * FROM staged_readings
UNION ALL SELECT * FROM gcs_totals
