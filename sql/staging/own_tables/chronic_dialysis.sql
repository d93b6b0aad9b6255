-- One row per event that says that the patient is on long-term dialysis.
SELECT stay_id AS admission_id
FROM raw.events
WHERE variable = 'chronic_dialysis' AND value > 0
