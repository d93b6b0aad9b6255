-- One row per stay to predict for, and for how many hours it has been followed.
-- Only what is known at time zero leaves a stay out.
WITH latest AS (
    SELECT admission_id, MAX(known_at) AS known_at
    FROM judged_readings
    GROUP BY admission_id
),

followed AS (
    SELECT
        stay.*,
        CASE
            -- An export may give an open stay a made-up end, in 1900 or in 9999.
            WHEN stay.left_at BETWEEN stay.time_zero AND stay.time_zero + INTERVAL '10' YEAR
                THEN stay.window_end
            -- If the export was made inside this window, its last reading of anyone is "now".
            WHEN export.known_at BETWEEN stay.time_zero AND stay.window_end THEN export.known_at
            -- Stays that share one made-up time zero share one "now".
            WHEN $shares_one_clock THEN export.known_at
            ELSE GREATEST(stay.time_zero, COALESCE(latest.known_at, stay.time_zero))
        END AS followed_until,
        stay.left_at BETWEEN stay.time_zero AND stay.time_zero + INTERVAL '10' YEAR AS has_end,
        export.known_at AS exported_at
    FROM first_stays AS stay
    LEFT JOIN latest ON latest.admission_id = stay.admission_id
    CROSS JOIN (SELECT MAX(known_at) AS known_at FROM latest) AS export
)

SELECT
    stay.stay_id,
    stay.age,
    stay.sex,
    stay.care_unit,
    CAST(
        LEAST($hours, FLOOR(HOURS_BETWEEN(stay.time_zero, stay.followed_until)) + 1)
        AS INTEGER
    ) AS n_hours,
    HOURS_BETWEEN(stay.time_zero, LEAST(IF(stay.has_end, stay.left_at, NULL), admission.died_at))
        AS hours_to_end,
    HOURS_BETWEEN(stay.time_zero, stay.exported_at) AS hours_to_export
FROM followed AS stay
LEFT JOIN admissions AS admission ON admission.admission_id = stay.admission_id
WHERE NOT COALESCE(stay.age < $min_age OR admission.died_at < stay.time_zero, FALSE)
