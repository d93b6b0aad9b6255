-- One row per unit stay, with its own columns. A space comes before each diagnosis code, which has no dot.
SELECT
    stay.patientunitstayid AS stay_id, stay.ethnicity,
    stay.hospitaladmitsource AS admission_location, stay.apacheadmissiondx AS admission_diagnosis,
    stay.hospitaldischargelocation AS discharge_location,
    COALESCE(coded.diagnoses, '') AS diagnoses
FROM raw.patient AS stay
LEFT JOIN (
    SELECT patientunitstayid, STRING_AGG(' ' || REPLACE(REPLACE(icd9code, '.', ''), ',', ' '), '') AS diagnoses
    FROM raw.diagnosis
    GROUP BY patientunitstayid
) AS coded ON coded.patientunitstayid = stay.patientunitstayid
