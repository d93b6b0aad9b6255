-- One row per admission: did it end in the patient's death, and when?
SELECT admission_id, died_in_hospital AS label, IF(died_in_hospital = 1, died_at, NULL) AS occurred_at
FROM admissions
