-- One row per stay under study, with its start and its end. It reads no reading.
SELECT stay.stay_id, stay.admission_id, stay.entered_at, stay.ended_at, COALESCE(listed.n > 1, FALSE) AS is_repeated
FROM chosen_stays AS stay
LEFT JOIN (SELECT stay_id, COUNT(*) AS n FROM icu_stays GROUP BY stay_id) AS listed ON listed.stay_id = stay.stay_id
