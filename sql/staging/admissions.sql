-- One row per hospital admission, and whether it ended in death. Records can disagree on that, so
-- this is the rule for every source: a death inside the admission outweighs a discharge as alive,
-- and a time of death outweighs the time of discharge.
WITH spans AS (
    SELECT
        admission.*,
        GREATEST(admission.discharged_at, icu.left_at) AS ended_at,
        LEAD(admission.admitted_at) OVER (
            PARTITION BY admission.subject_id ORDER BY admission.admitted_at, admission.admission_id
        ) AS readmitted_at
    FROM recorded_admissions AS admission
    LEFT JOIN (SELECT admission_id, MAX(left_at) AS left_at FROM icu_stays GROUP BY admission_id) AS icu
        ON icu.admission_id = admission.admission_id
),

-- A death that has only a date came at the admission's end if that was on the day, or else by the day's end.
deaths AS (
    SELECT
        span.admission_id, span.admitted_at, span.ended_at, span.readmitted_at, span.discharged_dead, death.is_date,
        CASE
            WHEN NOT death.is_date THEN death.died_at
            WHEN span.ended_at >= death.died_at AND span.ended_at < death.died_at + INTERVAL '1' DAY THEN span.ended_at
            ELSE END_OF_DAY(death.died_at)
        END AS died_at,
        death.died_at AS recorded_at,
        death.admission_id = span.admission_id AS is_own
    FROM spans AS span
    JOIN recorded_deaths AS death ON death.subject_id = span.subject_id
    WHERE COALESCE(death.admission_id = span.admission_id, TRUE) OR NOT $shares_one_clock
),

judged AS (
    SELECT *, CASE
        WHEN discharged_dead = 1 THEN COALESCE(is_own, recorded_at <= ended_at + INTERVAL '7' DAY, TRUE)
        WHEN NOT COALESCE(is_own, TRUE) THEN FALSE
        -- A patient who left alive may have died later that day, at home or in their next admission.
        WHEN is_date AND NOT COALESCE(is_own, FALSE) AND (
            (discharged_dead = 0 AND died_at = ended_at) OR readmitted_at < recorded_at + INTERVAL '1' DAY
        ) THEN FALSE
        ELSE COALESCE(died_at >= admitted_at, TRUE) AND COALESCE(died_at <= ended_at, TRUE)
    END AS ends_it
    FROM deaths
),

found AS (
    SELECT
        admission_id,
        MIN(IF(ends_it, died_at, NULL)) AS died_at,
        MIN(IF(died_at < admitted_at, died_at, NULL)) AS died_before_at,
        MAX(IF(ends_it AND is_date AND died_at <> recorded_at, 1, 0)) AS has_date_alone
    FROM judged
    GROUP BY admission_id
),

-- An organ donor is admitted again after dying.
in_order AS (
    SELECT
        span.*, found.died_at, found.has_date_alone,
        LEAST(found.died_before_at, IF($shares_one_clock, NULL, MIN(found.died_at) OVER (
            PARTITION BY span.subject_id ORDER BY span.admitted_at, span.admission_id
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ))) AS died_before_at
    FROM spans AS span
    LEFT JOIN found ON found.admission_id = span.admission_id
)

SELECT
    admission_id,
    subject_id,
    admitted_at,
    discharged_at,
    LEAST(died_before_at, COALESCE(died_at, IF(discharged_dead = 1, discharged_at, NULL))) AS died_at,
    IF(died_at IS NOT NULL, 1, discharged_dead) AS died_in_hospital,
    CASE
        WHEN died_before_at IS NOT NULL THEN 'admitted after death'
        WHEN died_at IS NOT NULL AND discharged_dead = 0 THEN 'discharged alive'
        WHEN has_date_alone = 1 THEN 'a date alone'
        WHEN ABS(HOURS_BETWEEN(died_at, discharged_at)) > 1 AND discharged_dead = 1 THEN 'timed apart'
    END AS death_conflict
FROM in_order
