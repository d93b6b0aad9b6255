-- One row per first stay, with its end and its last reading, once mistyped years are set aside.
-- No patient goes for $longest_silence hours without a reading. So an end that long after the last one
-- is wrong, and so are the readings that follow such a gap in a stay with no end.
WITH weeks AS (
    SELECT admission_id, week, MIN(first_known_at) AS first_known_at, MAX(last_known_at) AS last_known_at
    FROM reading_tallies
    WHERE week >= 0 AND placement IS DISTINCT FROM 'far outside'
    GROUP BY admission_id, week
),

gaps AS (
    SELECT
        stay.admission_id, charted.first_known_at, charted.last_known_at,
        HOURS_BETWEEN(
            COALESCE(LAG(charted.last_known_at) OVER (PARTITION BY stay.admission_id ORDER BY charted.week), stay.began_at),
            charted.first_known_at
        ) > $longest_silence AS follows_a_gap
    FROM weeks AS charted
    JOIN first_stays AS stay ON stay.admission_id = charted.admission_id
),

extents AS (
    SELECT admission_id, MAX(last_known_at) AS last_known_at, MIN(IF(follows_a_gap, first_known_at, NULL)) AS resumed_at
    FROM gaps
    GROUP BY admission_id
),

judged AS (
    SELECT
        stay.admission_id, stay.left_at, extent.resumed_at,
        CASE WHEN HOURS_BETWEEN(COALESCE(extent.last_known_at, stay.began_at), stay.ended_at) <= $longest_silence
            THEN stay.ended_at
        END AS ended_at
    FROM first_stays AS stay
    LEFT JOIN extents AS extent ON extent.admission_id = stay.admission_id
)

SELECT
    stay.admission_id,
    stay.ended_at,
    stay.ended_at IS NULL AND stay.left_at IS NOT NULL AS has_wrong_end,
    IF(stay.ended_at IS NULL, stay.resumed_at, NULL) AS wrong_from,
    MAX(IF(stay.ended_at IS NULL AND charted.first_known_at >= stay.resumed_at, NULL, charted.last_known_at)) AS last_known_at
FROM judged AS stay
LEFT JOIN weeks AS charted ON charted.admission_id = stay.admission_id
GROUP BY stay.admission_id, stay.ended_at, stay.left_at, stay.resumed_at
