// Everyday jobs, each against what a user would type instead. A ratio is the peer's time over ours.
import { Data } from '../data.js';

const MILLION = 1e6;
const CAPS = `export const shout = (text) => text.toUpperCase();
export const label = { in: 'json', run: (row) => row.city + ' ' + row.amount * 2 };`;
const CLEAN_LOG = `'[t -> lines -> l][(l, pattern="ERROR") -> grep -> g][(g, pattern="request", with="call") -> replace -> r][r -> upper -> u]'`;
const PIPE = "grep ERROR | sed 's/request/call/g' | tr a-z A-Z";
const ACCESS = `t -> lines -> l
(l, pattern="\\" (?<status>[0-9]+) (?<bytes>[0-9]+)$") -> extract -> hit
(hit, by="status", sum="bytes") -> group -> g
g -> to-csv -> c`;
const SNAKEFILE = `NAMES, = glob_wildcards("in/{name}.txt")
rule all:
    input: expand("out/{name}.txt", name=NAMES)
rule count:
    input: "in/{name}.txt"
    output: "out/{name}.txt"
    shell: "wc -l < {input} > {output}"`;

/** A row. `inMean` rows count towards the geometric mean. */
const job =
  ({ prepare, capdag, peer, target, rounds, inMean = true }) =>
  async (bench) => {
    bench.write('caps.mjs', CAPS);
    await prepare(new Data(bench), bench);
    const seconds = await bench.compare({ capdag, peer }, rounds);
    bench.atLeast("times the peer's speed", seconds.peer / seconds.capdag, target);
    if (inMean) bench.ratio = seconds.peer / seconds.capdag;
  };

const text = (data) => data.text('text.txt', MILLION);
const log = (data) => data.log('app.log', MILLION);
const csv = (data) => data.csv('rows.csv', MILLION);
const jsonLines = (data) => data.jsonLines('rows.jsonl', MILLION);
const snakemake = (data, bench) => {
  data.files('in', 300);
  bench.write('Snakefile', SNAKEFILE);
  bench.write('capdag.toml', '[commands.size]\nrun = ["wc", "-l"]');
};
const RESUMED =
  "capdag run '[f -> size -> n]' in -o ours --name '{name}' --resume -q > /dev/null; cat ours/*";
const SNAKEMAKE = 'snakemake -c2 -q all 2> /dev/null; cat out/*';

export default {
  'job: a function over 1M lines, against Pool.imap': job({
    prepare: text,
    capdag: "capdag run '[l -> shout -> s]' text.txt --lines --module caps.mjs -q",
    peer: 'python3 $PEERS/pool.py text.txt',
    target: 1.5,
  }),
  "job: lower, words and tally over 5M words, against Python's Counter": job({
    prepare: text,
    capdag: "capdag run '[t -> lower -> l][l -> words -> w][w -> tally -> n]' text.txt -q",
    peer: 'python3 $PEERS/counter.py text.txt',
    target: 1.1,
  }),
  'job: grep, replace and upper from a file, against grep, sed and tr': job({
    prepare: log,
    capdag: `capdag run ${CLEAN_LOG} app.log -q`,
    peer: `< app.log ${PIPE}`,
    target: 0.4,
  }),
  'job: the same from a pipe': job({
    prepare: log,
    capdag: `cat app.log | capdag run ${CLEAN_LOG} -q`,
    peer: `cat app.log | ${PIPE}`,
    target: 0.4,
  }),
  'job: one grep': job({
    prepare: log,
    capdag: `capdag run '[t -> lines -> l][(l, pattern="ERROR") -> grep -> g]' app.log -q`,
    peer: 'grep ERROR app.log',
    target: 0.25,
  }),
  'job: extract and group over an access log, against mawk': job({
    prepare(data, bench) {
      data.accessLog('access.log', MILLION);
      bench.write('m.machine', ACCESS);
    },
    capdag: 'capdag run m.machine access.log -q | sed 1d | sort',
    peer: `mawk '{ n[$9]++; sum[$9] += $10 } END { for (s in n) printf "%s,%d,%.0f\\n", s, n[s], sum[s] }' access.log | sort`,
    target: 0.25,
  }),
  'job: csv-rows, group and to-csv over 1M rows, against Miller': job({
    prepare: csv,
    capdag: `capdag run '[t -> csv-rows -> r][(r, by="city", sum="amount") -> group -> g][g -> to-csv -> c]' rows.csv -q | sed 1d`,
    peer: 'mlr --csv stats1 -a count,sum -f amount -g city rows.csv | sed 1d',
    target: 1,
  }),
  'job: csv-rows, where, pick and to-csv, against Miller': job({
    prepare: csv,
    capdag: `capdag run '[t -> csv-rows -> r][(r, field="amount", above=700) -> where -> w][(w, fields="id,city") -> pick -> p][p -> to-csv -> c]' rows.csv -q`,
    peer: "mlr --csv filter '$amount > 700' then cut -o -f id,city rows.csv",
    target: 0.7,
  }),
  'job: json-rows and where, against jq': job({
    prepare: jsonLines,
    capdag: `capdag run '[t -> json-rows -> r][(r, field="amount", above=700) -> where -> w]' rows.jsonl -q`,
    peer: "jq -c 'select(.amount > 700)' rows.jsonl",
    target: 2.5,
  }),
  'job: json-rows and a function, against a script with readline': job({
    prepare: jsonLines,
    capdag: "capdag run '[t -> json-rows -> r][r -> label -> l]' rows.jsonl --module caps.mjs -q",
    peer: 'node $PEERS/readline.js rows.jsonl',
    target: 0.9,
  }),
  'job: sort of 1M lines': job({
    prepare: text,
    capdag: "capdag run '[t -> lines -> l][l -> sort -> s]' text.txt -q",
    peer: 'LC_ALL=C sort text.txt',
    target: 0.2,
  }),
  'job: sha256 of 5,000 small files': job({
    prepare: (data) => data.files('in', 5000),
    capdag: "capdag run '[f -> sha256 -> s]' in -q",
    peer: "sha256sum in/* | cut -d' ' -f1",
    target: 0.2,
  }),
  'job: a command with {input} for each of 1,000 files, against xargs': job({
    prepare(data, bench) {
      data.files('in', 1000);
      bench.write('capdag.toml', '[commands.first]\nrun = ["head", "-n1", "{input}"]');
    },
    capdag: "capdag run '[f -> first -> l]' in -q | sort",
    peer: "printf '%s\\n' in/* | xargs -P2 -n1 head -n1 | sort",
    target: 0.5,
  }),
  'job: a command for each of 1,000 lines, against GNU parallel': job({
    prepare(data, bench) {
      data.text('text.txt', 1000);
      bench.write('capdag.toml', '[commands.say]\nrun = ["echo", "{value}"]');
    },
    capdag: "capdag run '[l -> say -> s]' text.txt --lines -q",
    peer: 'parallel --will-cite -k echo < text.txt',
    target: 3,
  }),
  'job: one function on a tiny input, against node -e': job({
    prepare: (data) => data.text('text.txt', 3),
    capdag: "capdag run '[t -> shout -> s]' text.txt --module caps.mjs -q",
    peer: `node -e 'process.stdout.write(fs.readFileSync("text.txt", "utf8").toUpperCase())'`,
    target: 0.3,
    rounds: 21,
  }),
  'job: each over 1,000 files, against xargs': job({
    prepare: (data) => data.files('in', 1000),
    capdag: 'capdag each -q in -- wc -l | sort',
    peer: "printf '%s\\n' in/* | xargs -P2 -n1 wc -l | sort",
    target: 0.7,
    inMean: false,
  }),
  'job: a Python function over 1M lines, against Pool.imap': job({
    prepare(data, bench) {
      text(data);
      bench.write('caps.py', 'def shout(text): return text.upper()');
    },
    capdag: "capdag run '[l -> shout -> s]' text.txt --lines --module caps.py -q",
    peer: 'python3 $PEERS/pool.py text.txt',
    target: 1,
    inMean: false,
  }),
  'job: sql over a CSV file of 1M rows, against DuckDB from Python': job({
    prepare: csv,
    capdag: `capdag run '[(t, query="select city, sum(amount) s from input group by 1 order by 1") -> sql -> r]' rows.csv -q`,
    peer: 'python3 $PEERS/query.py rows.csv',
    target: 0.7,
    inMean: false,
  }),
  'job: 300 files through a command with --resume, against Snakemake': job({
    prepare: snakemake,
    capdag: `rm -rf ours home/results; ${RESUMED}`,
    peer: `rm -rf out .snakemake; ${SNAKEMAKE}`,
    target: 8,
    inMean: false,
  }),
  'job: the same again, with nothing changed': job({
    async prepare(data, bench) {
      snakemake(data, bench);
      await bench.time(`${RESUMED}; ${SNAKEMAKE}`);
    },
    capdag: RESUMED,
    peer: SNAKEMAKE,
    target: 4,
    inMean: false,
  }),
};
