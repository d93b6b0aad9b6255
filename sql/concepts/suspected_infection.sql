-- One row per start of an antibiotic that shows a suspicion of infection, and when that suspicion began.
SELECT * FROM antibiotics_with_cultures
