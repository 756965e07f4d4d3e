"""counter.py FILE: each word in lower case with its count, the most frequent first."""

import sys
from collections import Counter

with open(sys.argv[1]) as text:
    counts = Counter(text.read().lower().split())
for word, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])):
    print(f'{{"value":"{word}","count":{count}}}')
