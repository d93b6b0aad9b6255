-- One row per patient, for a source with no table of them.
SELECT DISTINCT subject_id
FROM icu_stays
