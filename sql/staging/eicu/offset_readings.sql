-- One row per reading that is no laboratory result, at its minutes from its own unit stay's start.
WITH monitored AS (
    SELECT patientunitstayid, observationoffset, 'heart_rate' AS variable, heartrate AS value FROM raw.vitalperiodic
    UNION ALL SELECT patientunitstayid, observationoffset, 'spo2', sao2 FROM raw.vitalperiodic
    UNION ALL SELECT patientunitstayid, observationoffset, 'respiratory_rate', respiration FROM raw.vitalperiodic
    UNION ALL SELECT patientunitstayid, observationoffset, 'temperature', temperature FROM raw.vitalperiodic
    UNION ALL SELECT patientunitstayid, observationoffset, 'etco2', etco2 FROM raw.vitalperiodic
    UNION ALL SELECT patientunitstayid, observationoffset, 'systolic_bp', systemicsystolic FROM raw.vitalperiodic
    UNION ALL SELECT patientunitstayid, observationoffset, 'diastolic_bp', systemicdiastolic FROM raw.vitalperiodic
    UNION ALL SELECT patientunitstayid, observationoffset, 'mean_bp', systemicmean FROM raw.vitalperiodic
    UNION ALL SELECT patientunitstayid, observationoffset, 'systolic_bp', noninvasivesystolic FROM raw.vitalaperiodic
    UNION ALL SELECT patientunitstayid, observationoffset, 'diastolic_bp', noninvasivediastolic FROM raw.vitalaperiodic
    UNION ALL SELECT patientunitstayid, observationoffset, 'mean_bp', noninvasivemean FROM raw.vitalaperiodic
    UNION ALL SELECT patientunitstayid, 0, 'weight', admissionweight FROM raw.patient
    UNION ALL SELECT patientunitstayid, 0, 'height', admissionheight FROM raw.patient
)

SELECT patientunitstayid, observationoffset AS charted, observationoffset AS stored, variable, value, CAST(NULL AS TEXT) AS note
FROM monitored
WHERE value IS NOT NULL

UNION ALL
-- It can show that the weight on admission was mistyped, and is no input: the stay is over.
SELECT patientunitstayid, unitdischargeoffset, unitdischargeoffset + 60, 'weight', dischargeweight, NULL
FROM raw.patient
WHERE dischargeweight IS NOT NULL AND unitdischargeoffset IS NOT NULL

UNION ALL
SELECT
    patientunitstayid, charted, stored, variable,
    CASE
        WHEN variable <> 'supplemental_oxygen' THEN number
        WHEN LOWER(name) = 'o2 admin device' THEN GIVES_OXYGEN(words)
        -- Litres a minute or a percentage, of which 0 and 21 are air.
        WHEN number >= 0 THEN IF(number IN (0, 21), 0, 1)
    END,
    NULL
FROM nursing_readings
WHERE variable IS NOT NULL AND words IS NOT NULL

UNION ALL
SELECT
    patientunitstayid, intakeoutputoffset, intakeoutputentryoffset, 'urine',
    -- A count of voids, or urine that was mixed with something else, is an unknown amount.
    IF(REGEXP_MATCHES(LOWER(cellpath), 'count|occurrence|unmeasured|stool'), NULL, cellvaluenumeric),
    IF(REGEXP_MATCHES(LOWER(cellpath), 'irrig|cbi'), 'irrigant', NULL)
FROM raw.intakeoutput
WHERE REGEXP_MATCHES(
    LOWER(cellpath), 'output [(]ml[)].*(urin|foley|void|nephrostomy|urethral|indwelling cath|straight cath|bladder|cbi)'
)

UNION ALL
-- The total stands in every row of its time.
SELECT patientunitstayid, intakeoutputoffset, MIN(intakeoutputentryoffset), 'dialysis', 1, NULL
FROM raw.intakeoutput
WHERE dialysistotal <> 0
GROUP BY patientunitstayid, intakeoutputoffset

UNION ALL
-- Placing a catheter or a shunt is no dialysis, and nor is removing fluid alone.
SELECT DISTINCT patientunitstayid, treatmentoffset, treatmentoffset, 'dialysis', 1, CAST(NULL AS TEXT)
FROM raw.treatment
WHERE LOWER(treatmentstring) LIKE '%dialysis%'
    AND NOT REGEXP_MATCHES(LOWER(treatmentstring), 'insertion|catheter|shunt|fluid removal only')

UNION ALL
-- Each entry lists all the treatments that are active, so one without ventilation ends it.
SELECT
    patientunitstayid, treatmentoffset, treatmentoffset, 'ventilated',
    MAX(IF(LOWER(treatmentstring) LIKE '%|mechanical ventilation%' AND LOWER(treatmentstring) NOT LIKE '%non-invasive%', 1, 0)),
    CAST(NULL AS TEXT)
FROM raw.treatment
GROUP BY patientunitstayid, treatmentoffset

UNION ALL
SELECT *, CAST(NULL AS TEXT) FROM respiratory_readings

UNION ALL
SELECT patientunitstayid, started, GREATEST(started, MIN(ordered)), 'antibiotic', 1, CAST(NULL AS TEXT)
FROM antibiotic_orders
GROUP BY patientunitstayid, started

UNION ALL
-- These swabs look for carriage.
SELECT DISTINCT patientunitstayid, culturetakenoffset, culturetakenoffset, 'culture', 1, CAST(NULL AS TEXT)
FROM raw.microlab
WHERE $count_screening_swabs OR LOWER(COALESCE(culturesite, '')) NOT IN ('nasopharynx', 'rectal swab')
