-- One row per item of the nurses' chart and per laboratory test. The names are eICU's own, never a note on a patient.
SELECT 'chart' AS place, name AS item, variable, COUNT(*) AS n_rows, CAST(NULL AS BIGINT) AS n_patients
FROM nursing_readings
GROUP BY name, variable
UNION ALL
SELECT 'chart', 'Heart rate on the monitor', 'heart_rate', COUNT(*), NULL
FROM raw.vitalperiodic
UNION ALL
SELECT 'lab', result.labname, named.variable, COUNT(*), NULL
FROM raw.lab AS result
LEFT JOIN catalogue_eicu AS named ON named.place = 'lab' AND named.name = LOWER(result.labname)
GROUP BY result.labname, named.variable
