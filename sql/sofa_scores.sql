-- One row per first stay and hour of the study with a SOFA above 0, from what was known by then.
SELECT stay.stay_id, sofa.hour, CAST(sofa.total AS INTEGER) AS value
FROM sofa
JOIN first_stays AS stay ON stay.admission_id = sofa.admission_id
WHERE sofa.as_known AND sofa.hour >= 0 AND sofa.hour < $hours
