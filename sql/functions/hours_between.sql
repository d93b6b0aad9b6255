-- HOURS_BETWEEN(start, end), with its fraction. Engines disagree on every coarser unit than this.
SELECT CAST(DATE_DIFF('microsecond', $1, $2) AS DOUBLE) / 3.6e9
