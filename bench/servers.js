import { once } from 'node:events';

/** Lines of bash that keep running while a row is timed. */
export class Servers {
  started = [];

  constructor(bench) {
    this.bench = bench;
  }

  /** Starts a line, and answers with what it has said on stderr once that matches. */
  ready(line, pattern) {
    const child = this.bench.start(`exec ${line}`, ['ignore', 'ignore', 'pipe']);
    this.started.push(child);
    return new Promise((resolve, reject) => {
      let said = '';
      child.on('close', () => reject(new Error(`${line}\n${said}`)));
      child.stderr.on('data', (bytes) => pattern.test((said += bytes)) && resolve(said));
    });
  }

  async close() {
    for (const child of this.started.toReversed()) if (child.kill()) await once(child, 'close');
  }
}
