-- One row per charted rate of a vasoactive drug, which holds for four hours if no other follows. The
-- drug's name ends with the unit. A rate in mL/h, or in no unit, shows only that the drug was running,
-- and counts as the least of doses.
WITH rates AS (
    SELECT
        patientunitstayid, infusionoffset, patientweight, LOWER(drugname) AS name,
        CASE WHEN REGEXP_MATCHES(drugrate, '^[0-9]*[.]?[0-9]+$') THEN CAST(drugrate AS DOUBLE) END AS rate,
        CASE
            WHEN REGEXP_MATCHES(LOWER(drugname), 'norepi|noradren|levophed') THEN 'norepinephrine'
            WHEN REGEXP_MATCHES(LOWER(drugname), 'phenyleph|neo-? ?syn') THEN 'phenylephrine'
            WHEN REGEXP_MATCHES(LOWER(drugname), 'epinep|adrenalin') THEN 'epinephrine'
            WHEN REGEXP_MATCHES(LOWER(drugname), 'dopamin') THEN 'dopamine'
            WHEN REGEXP_MATCHES(LOWER(drugname), 'dobut') THEN 'dobutamine'
            WHEN REGEXP_MATCHES(LOWER(drugname), 'vasopressin') THEN 'vasopressin'
        END AS variable
    FROM raw.infusiondrug
)

SELECT
    stay.patienthealthsystemstayid AS admission_id,
    MINUTES_AFTER(stay.entered_at, drug.infusionoffset) AS charted_at,
    MINUTES_AFTER(stay.entered_at, drug.infusionoffset) AS stored_at,
    drug.variable,
    COALESCE(drug.rate * CASE
        WHEN drug.name LIKE '%(units/min)' THEN 1
        WHEN drug.name LIKE '%(units/hr)' THEN CAST(1 AS DOUBLE) / 60
        WHEN drug.variable = 'vasopressin' THEN NULL
        WHEN drug.name LIKE '%(mcg/kg/min)' THEN 1
        WHEN drug.name LIKE '%(mcg/min)' THEN 1 / NULLIF(COALESCE(drug.patientweight, stay.admissionweight), 0)
    END, IF(drug.rate > 0, 0.001, 0)) AS value,
    4 AS lasts_hours
FROM rates AS drug
JOIN unit_stays AS stay ON stay.patientunitstayid = drug.patientunitstayid AND stay.is_studied
WHERE drug.variable IN (SELECT variable FROM catalogue_read) AND drug.rate IS NOT NULL
