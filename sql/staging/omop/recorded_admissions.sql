-- One row per visit that is an admission. Where it has no destination, a death on its last day ended it.
SELECT
    visit.admission_id,
    visit.subject_id,
    visit.admitted_at,
    visit.discharged_at,
    IF(COALESCE(visit.discharged_to = 4216643, death.died_on = DATE_TRUNC('day', visit.discharged_at)), 1, 0) AS discharged_dead
FROM visits AS visit
LEFT JOIN (SELECT person_id, MIN(DATE_TRUNC('day', death_date)) AS died_on FROM raw.death GROUP BY person_id) AS death
    ON death.person_id = visit.subject_id
WHERE visit.is_admission
