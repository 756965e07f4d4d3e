import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** A scratch folder in which lines of bash run as whole processes, with `capdag` on the PATH. */
export class Workbench {
  dir = fs.mkdtempSync(join(tmpdir(), 'capdag-bench-'));
  missed = false;
  /** Set by a row that counts towards the geometric mean. */
  ratio;
  env = {
    ...process.env,
    PATH: `${this.dir}/bin:${ROOT}.venv/bin:${process.env.PATH}`,
    CAPDAG_HOME: join(this.dir, 'home'),
    // It would add the same long delay to every start of Node, and so flatter some ratios.
    NODE_EXTRA_CA_CERTS: undefined,
    PEERS: join(ROOT, 'bench/peers'),
  };

  constructor() {
    fs.mkdirSync(join(this.dir, 'bin'));
    fs.symlinkSync(join(ROOT, 'bin/capdag.js'), join(this.dir, 'bin/capdag'));
  }

  write(name, content) {
    fs.writeFileSync(join(this.dir, name), content);
  }

  writeLines(name, count, line) {
    this.write(name, '');
    for (let from = 0; from < count; from += 50_000) {
      const length = Math.min(50_000, count - from);
      const text = Array.from({ length }, (_, at) => `${line(from + at)}\n`).join('');
      fs.appendFileSync(join(this.dir, name), text);
    }
  }

  start(line, stdio = ['pipe', 'pipe', 'inherit']) {
    const options = { cwd: this.dir, env: this.env, stdio };
    return spawn('bash', ['--norc', '-o', 'pipefail', '-c', line], options);
  }

  /** Seconds that the line takes. Its stdout goes to the file `stdout`. */
  async time(line, onStart = () => {}) {
    const output = fs.openSync(join(this.dir, 'stdout'), 'w');
    const began = performance.now();
    const child = this.start(line, ['ignore', output, 'inherit']);
    onStart(child);
    const [status] = await once(child, 'exit');
    const seconds = (performance.now() - began) / 1000;
    fs.closeSync(output);
    if (status !== 0) throw new Error(`exit ${status}: ${line}`);
    return seconds;
  }

  /** Runs the lines in turn, several times over. Their outputs must agree. Shows and gives the medians. */
  async compare(lines, rounds) {
    const medians = await this.medians(lines, rounds);
    for (const [name, seconds] of Object.entries(medians))
      this.show(name, `${seconds.toFixed(3)} s`);
    return medians;
  }

  async medians(lines, rounds = ROUNDS) {
    const times = Object.fromEntries(Object.keys(lines).map((name) => [name, []]));
    const digests = new Set();
    for (let round = 0; round < rounds; round++) {
      for (const [name, line] of Object.entries(lines)) {
        times[name].push(await this.time(line));
        const output = fs.readFileSync(join(this.dir, 'stdout'));
        digests.add(createHash('sha256').update(output).digest('hex'));
        if (digests.size > 1) throw new Error(`the output of ${name} differs from the others'`);
      }
    }
    return Object.fromEntries(Object.entries(times).map(([name, each]) => [name, median(each)]));
  }

  show(what, figure) {
    console.log(`  ${what.padEnd(58)} ${figure}`);
  }

  atLeast(what, figure, target) {
    this.judge(what, figure, figure >= target, `at least ${target}`);
  }

  atMost(what, figure, target) {
    this.judge(what, figure, figure <= target, `at most ${target}`);
  }

  judge(what, figure, met, target) {
    this.missed ||= !met;
    this.show(what, `${figure.toFixed(2)}  (${target}: ${met ? 'met' : 'MISSED'})`);
  }

  close() {
    fs.rmSync(this.dir, { recursive: true, force: true });
  }
}
