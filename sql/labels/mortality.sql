-- One row per admission: did it end in the patient's death, and when?
SELECT
    admission_id,
    died_in_hospital AS label,
    died_at AS occurred_at
FROM admissions
