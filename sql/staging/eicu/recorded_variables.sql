-- One row per hospital and treatment whose table it fills. A small hospital may have given no such
-- drug, so any row of the table counts.
SELECT DISTINCT stay.hospitalid AS hospital, entry.variable
FROM (
    SELECT DISTINCT patientunitstayid, 'antibiotic' AS variable FROM raw.medication
    UNION ALL SELECT DISTINCT patientunitstayid, 'norepinephrine' FROM raw.infusiondrug
    UNION ALL SELECT DISTINCT patientunitstayid, 'ventilated' FROM raw.treatment
    UNION ALL SELECT DISTINCT patientunitstayid, 'ventilated' FROM raw.respiratorycharting
    UNION ALL SELECT DISTINCT patientunitstayid, 'creatinine' FROM raw.lab
) AS entry
JOIN raw.patient AS stay ON stay.patientunitstayid = entry.patientunitstayid
