-- One row per admission with a positive MRSA screening swab, taken at any time in the admission.
SELECT
    admission_id,
    1 AS label,
    MIN(taken_at) AS occurred_at
FROM cultures
WHERE organism_id = 80293
    -- Staphylococcus aureus that resists oxacillin, from a screen or, if asked, from any specimen.
    OR (
        organism_id = 80023 AND antibiotic = 'OXACILLIN' AND is_resistant
        AND (specimen = 'MRSA SCREEN' OR $count_resistant_cultures)
    )
GROUP BY admission_id
