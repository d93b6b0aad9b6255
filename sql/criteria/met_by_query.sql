-- One row per stay that the user's query selects, and the hour at which that was first known.
SELECT stay.stay_id, MIN(HOURS_BETWEEN(stay.time_zero, selected.known_at)) AS met_hour
FROM own_query AS selected
JOIN first_stays AS stay ON stay.stay_id = selected.stay_id
WHERE COALESCE(HOURS_BETWEEN(stay.time_zero, selected.known_at) < $within_hours, TRUE)
GROUP BY stay.stay_id
