-- One row per rule that left admissions out, and one for the admissions that passed them all.
SELECT
    COALESCE(left_out_because, 'eligible') AS outcome,
    COUNT(*) AS n_admissions
FROM screening
GROUP BY left_out_because
