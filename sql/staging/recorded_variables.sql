-- One row per hospital and variable of which it has any reading.
SELECT DISTINCT stay.hospital, tally.variable
FROM reading_tallies AS tally
JOIN first_stays AS stay ON stay.admission_id = tally.admission_id
