-- One row per admission that ended in the patient's death.
SELECT admission_id
FROM admissions
WHERE died_in_hospital = 1
