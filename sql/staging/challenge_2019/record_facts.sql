-- One row per record, with what it says of its stay as a whole.
SELECT
    recordid,
    hospital,
    MIN(time) AS time_zero,
    MAX(IF(parameter = 'age', value, NULL)) AS age,
    MAX(IF(parameter = 'gender', value, NULL)) AS gender,
    MAX(IF(parameter = 'unit1', value, NULL)) AS unit1,
    MAX(IF(parameter = 'unit2', value, NULL)) AS unit2,
    MAX(IF(parameter = 'hospadmtime', value, NULL)) AS hospadmtime,
    MAX(IF(parameter = 'first_hour', value, NULL)) AS first_hour,
    MAX(IF(parameter = 'n_hours', value, NULL)) AS n_hours,
    MAX(IF(parameter = 'sepsislabel', value, NULL)) AS sepsis,
    MAX(IF(parameter = 'first_labelled', value, NULL)) AS first_labelled
FROM raw.records
WHERE parameter IN (
    'age', 'gender', 'unit1', 'unit2', 'hospadmtime', 'first_hour', 'n_hours', 'sepsislabel', 'first_labelled'
)
GROUP BY recordid, hospital
