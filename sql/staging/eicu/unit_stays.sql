-- One row per unit stay. eICU has no dates, only minutes from a stay's start. So an admission's first
-- stay begins at one made-up time, and each later one a thousand days after the one before.
SELECT
    *,
    HOURS_AFTER(
        CAST('2100-01-01 08:00:00' AS TIMESTAMP),
        24000 * (ROW_NUMBER() OVER (PARTITION BY patienthealthsystemstayid ORDER BY unitvisitnumber, patientunitstayid) - 1)
    ) AS entered_at,
    ROW_NUMBER() OVER (PARTITION BY patienthealthsystemstayid ORDER BY unitvisitnumber, patientunitstayid) = 1 AS is_first
FROM raw.patient
