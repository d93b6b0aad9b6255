-- No row: MIMIC-IV is all from MetaVision.
SELECT hadm_id AS admission_id, starttime AS charted_at, storetime AS stored_at, '' AS variable, rate AS value
FROM infusion_events
WHERE FALSE
