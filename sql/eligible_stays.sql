-- One row per first stay that nothing known at time zero leaves out. `predict` and the monitor score these.
SELECT *
FROM first_stays
WHERE NOT too_young AND NOT died_before_entry AND NOT later_stay AND time_zero IS NOT NULL
