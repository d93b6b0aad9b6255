-- One row, with the counts that validation checks of the table in which the task is looked up.
SELECT
    COUNT(*) AS n_rows,
    COUNT(*) FILTER (WHERE entry.time IS NULL OR patient.subject_id IS NULL) AS n_unplaced,
    COUNT(*) FILTER (WHERE entry.time IS NOT NULL AND patient.n_positive = 0) AS n_outside_stays
FROM raw.register AS entry
LEFT JOIN (
    SELECT stay.subject_id, COUNT(outcome.label) AS n_positive
    FROM icu_stays AS stay
    LEFT JOIN outcomes AS outcome ON outcome.admission_id = stay.admission_id
    GROUP BY stay.subject_id
) AS patient ON patient.subject_id = entry.subject_id
