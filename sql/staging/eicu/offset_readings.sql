-- One row per reading, at its minutes from its own unit stay's start.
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
SELECT
    patientunitstayid, nursingchartoffset, nursingchartentryoffset, named.variable,
    CASE WHEN REGEXP_MATCHES(nursingchartvalue, '^-?[0-9]*[.]?[0-9]+$') THEN CAST(nursingchartvalue AS DOUBLE) END,
    NULL
FROM raw.nursecharting
JOIN catalogue_eicu AS named ON named.place = 'nursecharting' AND named.name = LOWER(nursingchartcelltypevalname)
WHERE nursingchartvalue IS NOT NULL

UNION ALL
SELECT
    patientunitstayid, labresultoffset, labresultrevisedoffset, named.variable,
    COALESCE(labresult, BOUND_IN(labresulttext)),
    CASE WHEN labresult IS NULL AND BOUND_IN(labresulttext) IS NOT NULL THEN 'a bound' END
FROM raw.lab
JOIN catalogue_eicu AS named ON named.place = 'lab' AND named.name = LOWER(labname)

UNION ALL
SELECT patientunitstayid, intakeoutputoffset, intakeoutputentryoffset, 'urine', cellvaluenumeric, NULL
FROM raw.intakeoutput
WHERE REGEXP_MATCHES(LOWER(cellpath), 'output [(]ml[)].*(urin|foley|void|nephrostomy|urethral|indwelling cath|straight cath)')
    AND NOT REGEXP_MATCHES(LOWER(cellpath), 'count|occurrence|unmeasured|stool')

UNION ALL
-- The total stands in every row of its time.
SELECT patientunitstayid, intakeoutputoffset, MIN(intakeoutputentryoffset), 'dialysis', 1, NULL
FROM raw.intakeoutput
WHERE dialysistotal <> 0
GROUP BY patientunitstayid, intakeoutputoffset
