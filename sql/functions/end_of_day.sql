-- END_OF_DAY(date): its last second.
SELECT HOURS_AFTER(DATE_TRUNC('day', $1), 24 - 1 / 3600.0)
