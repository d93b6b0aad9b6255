-- One row per entry of the history, the diagnoses or the treatments that means long-term dialysis.
SELECT stay.patienthealthsystemstayid AS admission_id
FROM (
    SELECT patientunitstayid FROM raw.pasthistory
    WHERE REGEXP_MATCHES(LOWER(pasthistorypath), 'renal failure *- *(hemo|peritoneal )dialysis')
    UNION ALL
    SELECT patientunitstayid FROM raw.diagnosis WHERE LOWER(diagnosisstring) LIKE '%end stage renal disease%'
    UNION ALL
    SELECT patientunitstayid FROM raw.treatment WHERE REGEXP_MATCHES(LOWER(treatmentstring), 'dialysis.*for chronic renal failure')
) AS entry
JOIN unit_stays AS stay ON stay.patientunitstayid = entry.patientunitstayid
