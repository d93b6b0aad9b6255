-- One row per admission: did it end in the patient's death, and when?
SELECT
    admission_id,
    died_in_hospital AS label,
    -- A death can lack its time, and then ended the admission.
    IF(died_in_hospital = 1, COALESCE(died_at, discharged_at), NULL) AS occurred_at
FROM admissions
