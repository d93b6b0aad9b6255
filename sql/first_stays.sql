-- One row per stay under study, with its time zero. That is null if the stay never met the condition for it.
-- Hours count from time zero. Outcomes are sought from `entered_at`, so that an earlier one is an existing case.
SELECT
    admission_id,
    stay_id,
    entered_at,
    time_zero,
    LEAST(entered_at, time_zero) AS began_at,
    time_zero + $hours * INTERVAL '1' HOUR AS window_end,
    left_at,
    ended_at,
    died_at,
    -- Ages over 89 are pooled, as MIMIC hides them.
    CAST(CASE WHEN age > 89 THEN 90 ELSE age END AS DOUBLE) AS age,
    sex,
    care_unit,
    hospital,
    -- A source that knows only the ICU stay has the admission begin with it.
    NULLIF(HOURS_BETWEEN(admitted_at, entered_at), 0) AS hours_before_icu,
    HOURS_BETWEEN(entered_at, time_zero) AS time_zero_hour,
    -- Until a patient enters the ICU, nobody knows that they will be in the cohort.
    CAST(GREATEST(FLOOR(HOURS_BETWEEN(time_zero, entered_at)), 0) AS INTEGER) AS entry_hour,
    CAST(GREATEST(FLOOR(HOURS_BETWEEN(time_zero, COALESCE(recorded_from, entered_at))), 0) AS INTEGER) AS first_hour,
    $first_of_patient AND number_in_patient > 1 AS later_stay,
    COALESCE(age < $min_age, FALSE) AS too_young,
    -- Organ donors have accounts that begin after their death.
    COALESCE(died_at < entered_at, FALSE) AS died_before_entry
FROM timed_stays
