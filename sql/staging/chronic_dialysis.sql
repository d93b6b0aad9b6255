-- One row per record that an admission's patient is on long-term dialysis. Diagnoses are coded at
-- discharge, so this is for labels, and never for an input. A source that has any has its own file.
SELECT admission_id
FROM recorded_admissions
WHERE FALSE
