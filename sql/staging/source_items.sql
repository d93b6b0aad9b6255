-- One row per item or test that the source names, with its rows, and its variable if the catalogue
-- has it. A source whose names are the catalogue's own, or the user's, has none to list.
SELECT
    CAST(NULL AS TEXT) AS place, CAST(NULL AS TEXT) AS item, CAST(NULL AS TEXT) AS variable,
    CAST(0 AS BIGINT) AS n_rows, CAST(NULL AS BIGINT) AS n_patients
FROM recorded_admissions
WHERE FALSE
