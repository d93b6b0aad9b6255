-- MINUTES_AFTER(start, whole minutes).
SELECT $1 + ($2) * INTERVAL '1' MINUTE
