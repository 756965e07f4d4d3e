// Inputs from a seed that changes with each run, so that nothing can be tuned to them.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

export const SEED = Number(process.env.BENCH_SEED ?? Date.now() % 1e9);

const LETTERS = 'eeettaaooiinnsshrdlcumwfgypbvk';
const ACCENTED = 'éüñøж語';
const LEVELS = ['INFO', 'INFO', 'DEBUG', 'WARN', 'INFO', 'ERROR'];
const STATUSES = [200, 200, 200, 200, 301, 304, 404, 500];

export class Data {
  #state = SEED;

  constructor(bench) {
    this.bench = bench;
    this.vocabulary = Array.from({ length: 30_000 }, () => this.#newWord());
  }

  /** A whole number below `limit`. */
  below(limit) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * limit);
  }

  pick(list) {
    return list[this.below(list.length)];
  }

  /** Some words are far more common than others, as in prose. */
  words(least, most) {
    const word = () => this.vocabulary[Math.floor(30_000 ** (this.below(1e6) / 1e6)) - 1];
    return Array.from({ length: least + this.below(most - least + 1) }, word).join(' ');
  }

  /** Five words a line, on average. */
  text(name, lines) {
    this.bench.writeLines(name, lines, () => this.words(1, 9));
  }

  /** Its lines with ERROR are ASCII, since `tr` changes the case of nothing else. */
  log(name, lines) {
    this.bench.writeLines(name, lines, (n) => {
      const [level, text] = [this.pick(LEVELS), this.words(1, 8)];
      const message = level === 'ERROR' ? text.replace(/[^ -~]/g, 'x') : text;
      return `${new Date(17e11 + n * 97).toISOString()} ${level} request ${this.below(1e6)} ${message}`;
    });
  }

  accessLog(name, lines) {
    this.bench.writeLines(name, lines, () => {
      const [host, path] = [
        `10.0.${this.below(256)}.${this.below(256)}`,
        this.words(1, 3).replaceAll(' ', '/'),
      ];
      return `${host} - - [14/Mar/2026:09:${10 + this.below(50)}:07 +0000] "GET /${path} HTTP/1.1" ${this.pick(STATUSES)} ${this.below(1e5)}`;
    });
  }

  #row(id) {
    const note = this.words(1, 5) + (this.below(10) === 0 ? `, ${this.words(1, 2)}` : '');
    return { id, city: this.vocabulary[100 + this.below(200)], amount: this.below(1000), note };
  }

  csv(name, rows) {
    const cell = (value) => (/,/.test(value) ? `"${value}"` : value);
    const line = (n) =>
      (n === 0 ? Object.keys(this.#row(n)) : Object.values(this.#row(n)).map(cell)).join();
    this.bench.writeLines(name, rows + 1, line);
  }

  jsonLines(name, rows) {
    this.bench.writeLines(name, rows, (n) => JSON.stringify(this.#row(n)));
  }

  files(folder, count) {
    mkdirSync(join(this.bench.dir, folder));
    for (let n = 0; n < count; n++)
      this.bench.writeLines(`${folder}/${1e4 + n}.txt`, 1 + this.below(60), () => this.words(1, 9));
  }

  #newWord() {
    const letter = () => this.pick(this.below(150) === 0 ? ACCENTED : LETTERS);
    const word = Array.from({ length: 2 + this.below(8) }, letter).join('');
    return this.below(8) === 0 ? word[0].toUpperCase() + word.slice(1) : word;
  }
}
