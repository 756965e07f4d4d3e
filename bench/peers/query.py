"""query.py FILE: the sum of the amounts of each city."""

import sys

import duckdb

QUERY = "select city, sum(amount) from read_csv(?) group by 1 order by 1"
for city, total in duckdb.execute(QUERY, [sys.argv[1]]).fetchall():
    print(f'{{"city":"{city}","s":{total}}}')
