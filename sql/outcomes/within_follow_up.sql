-- One row per stay: did the outcome come within $follow_up_days of time zero? Without it, the label is
-- unknown unless the patient was followed so long, or died first.
WITH deaths AS (
    SELECT subject_id, MIN(IF(is_date, NULL, died_at)) AS died_at, MIN(died_at) AS died_on
    FROM known_deaths
    WHERE $outcome_is_death AND NOT $shares_one_clock
    GROUP BY subject_id
),

-- A later admission shows that the patient was alive, and a register covers the days after the last.
patients AS (
    SELECT subject_id, HOURS_AFTER(MAX(GREATEST(admitted_at, discharged_at)), 24 * $days_of_death_register) AS seen_until
    FROM admissions
    WHERE $outcome_is_death AND NOT $shares_one_clock
    GROUP BY subject_id
),

followed AS (
    SELECT
        stay.admission_id, admission.discharged_at, admission.died_at,
        HOURS_AFTER(stay.time_zero, 24 * $follow_up_days) AS limit_at,
        IF(outcome.admission_id IS NULL, 0, outcome.label) AS label,
        COALESCE(IF(outcome.label = 1, outcome.occurred_at, NULL), death.died_at, death.died_on) AS occurred_at,
        outcome.occurred_at IS NULL AND death.died_at IS NULL AS is_date,
        GREATEST(
            COALESCE(IF($outcome_is_of_the_stay, extent.ended_at, admission.discharged_at), extent.last_known_at),
            patient.seen_until,
            contact.followed_until
        ) AS followed_until
    FROM first_stays AS stay
    JOIN admissions AS admission ON admission.admission_id = stay.admission_id
    JOIN stay_ends AS extent ON extent.admission_id = stay.admission_id
    LEFT JOIN all_outcomes AS outcome ON outcome.admission_id = stay.admission_id
    LEFT JOIN deaths AS death ON death.subject_id = admission.subject_id
    LEFT JOIN patients AS patient ON patient.subject_id = admission.subject_id
    LEFT JOIN last_contacts AS contact ON contact.admission_id = stay.admission_id
    WHERE stay.time_zero IS NOT NULL
)

SELECT
    admission_id,
    CAST(CASE
        WHEN label NOT IN (0, 1) THEN label
        WHEN occurred_at IS NOT NULL THEN IF(occurred_at <= limit_at, 1, 0)
        WHEN label = 1 THEN IF(discharged_at <= limit_at, 1, NULL)
        WHEN label = 0 AND (followed_until >= limit_at OR died_at IS NOT NULL) THEN 0
    END AS INTEGER) AS label,
    -- A death that has only a date came by that day's end.
    CASE WHEN occurred_at <= limit_at
        THEN IF(is_date, LEAST(END_OF_DAY(occurred_at), limit_at), occurred_at)
    END AS occurred_at
FROM followed
