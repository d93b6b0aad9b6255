-- One row per microbiology result. A culture has many rows, one for each antibiotic tested.
SELECT
    hadm_id AS admission_id,
    org_itemid AS organism_id
FROM raw.microbiologyevents
