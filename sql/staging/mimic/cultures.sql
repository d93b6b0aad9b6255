-- One row per microbiology result. A culture has many rows, one for each antibiotic tested.
SELECT
    hadm_id AS admission_id,
    org_itemid AS organism_id,
    COALESCE(charttime, chartdate) AS taken_at,
    UPPER(spec_type_desc) AS specimen,
    UPPER(ab_name) AS antibiotic,
    UPPER(interpretation) = 'R' AS is_resistant
FROM raw.microbiologyevents
