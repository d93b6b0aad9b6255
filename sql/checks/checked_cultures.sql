-- One row, with the counts of microbiology results that validation checks.
SELECT
    COUNT(*) AS n_rows,
    COUNT(*) - COUNT(culture.admission_id) AS n_without_admission,
    COUNT(culture.admission_id) - COUNT(admission.admission_id) AS n_of_unknown_admission
FROM cultures AS culture
LEFT JOIN (SELECT DISTINCT admission_id FROM admissions) AS admission
    ON admission.admission_id = culture.admission_id
