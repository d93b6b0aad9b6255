-- IS_MIDNIGHT(time): a date that was stored as a time looks like this.
SELECT $1 = DATE_TRUNC('day', $1)
