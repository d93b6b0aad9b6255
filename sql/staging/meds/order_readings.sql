-- No row: prescriptions and cultures are not read from MEDS.
SELECT * FROM oxygen_readings WHERE FALSE
