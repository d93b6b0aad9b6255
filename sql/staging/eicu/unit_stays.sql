-- One row per unit stay. A stay in a step-down unit is none in an ICU. eICU has no dates, only
-- minutes from each stay's start. So an admission's first ICU stay begins at one made-up time, and
-- the others are placed around it by their minutes from the hospital admission.
WITH typed AS (
    SELECT *, COALESCE(LOWER(unitstaytype) NOT LIKE 'step%', TRUE) AS is_icu
    FROM raw.patient
),

numbered AS (
    SELECT
        *,
        ROW_NUMBER() OVER icu_first = 1 AS is_first,
        ROW_NUMBER() OVER icu_first = $stay_number AS is_studied,
        FIRST_VALUE(hospitaladmitoffset) OVER icu_first - hospitaladmitoffset AS minutes_after_first
    FROM typed
    WINDOW icu_first AS (PARTITION BY patienthealthsystemstayid ORDER BY is_icu DESC, unitvisitnumber, patientunitstayid)
)

SELECT
    *,
    MINUTES_AFTER(CAST('2100-01-01 08:00:00' AS TIMESTAMP), CASE
        WHEN is_first THEN 0
        WHEN is_icu THEN GREATEST(minutes_after_first, 1)
        ELSE minutes_after_first
    END) AS entered_at
FROM numbered
