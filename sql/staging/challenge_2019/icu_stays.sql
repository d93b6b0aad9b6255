-- One row per record. Each is one patient's only stay, and all start at the same made-up time.
SELECT
    recordid AS stay_id,
    recordid AS admission_id,
    recordid AS subject_id,
    time_zero AS entered_at,
    HOURS_AFTER(time_zero, n_hours) AS left_at,
    age,
    CASE gender WHEN 0 THEN 'female' WHEN 1 THEN 'male' END AS sex,
    CASE WHEN unit1 = 1 THEN 'Medical' WHEN unit2 = 1 THEN 'Surgical' END AS care_unit,
    hospital,
    -- ICULOS need not start at 1.
    HOURS_AFTER(time_zero, first_hour) AS recorded_from
FROM record_facts
