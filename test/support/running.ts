import assert from 'node:assert/strict';
import { type ChildProcess } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { existsSync, readFileSync, watch } from 'node:fs';
import { constants } from 'node:os';
import { dirname } from 'node:path';

/** Only turns a hang into a message. No test waits this long to pass. */
const PATIENCE_MS = 60_000;

/** One process of the command, in a process group of its own as a shell would start it. */
export class Running {
  stderr = '';
  /** Its exit status, or 128 + the signal that ended it. */
  code: number | undefined;
  private readonly chunks: Buffer[] = [];
  private linesTaken = 0;
  private readonly changes = new EventEmitter();

  constructor(
    readonly child: ChildProcess,
    private readonly eventsFile: string,
  ) {
    const changed = () => this.changes.emit('change');
    const watcher = watch(dirname(eventsFile), changed);
    child.stdin?.on('error', () => {});
    child.stdout?.on('data', (bytes) => this.chunks.push(bytes) && changed());
    child.stderr?.setEncoding('utf8').on('data', (text) => (this.stderr += text) && changed());
    child.on('close', (status, signal) => {
      this.code = status ?? 128 + constants.signals[signal!];
      watcher.close();
      changed();
    });
  }

  get bytes() {
    return Buffer.concat(this.chunks);
  }

  get stdout() {
    return this.bytes.toString();
  }

  /** The records that `--events` has written so far: all, or those of one type. */
  events(type?: string) {
    const text = existsSync(this.eventsFile) ? readFileSync(this.eventsFile, 'utf8') : '';
    const records = text
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    return records.filter((record) => type === undefined || record.type === type);
  }

  get outcome() {
    const last = this.events().at(-1);
    assert.equal(last?.type, 'finished', this.stderr);
    return last.outcome;
  }

  send(bytes: string | Buffer) {
    this.child.stdin!.write(bytes);
  }

  closeStdin(bytes: string | Buffer = '') {
    this.child.stdin!.end(bytes);
  }

  /** Signals its whole group, as a terminal does. */
  ctrlC() {
    process.kill(-this.child.pid!, 'SIGINT');
  }

  signal(name: NodeJS.Signals) {
    this.child.kill(name);
  }

  /** The next line of stdout. */
  async line() {
    const at = this.linesTaken++;
    await this.until(() => this.stdout.split('\n').length > at + 1, 'a line on stdout');
    return this.stdout.split('\n')[at];
  }

  async stderrShows(text: string) {
    await this.until(() => this.stderr.includes(text), `"${text}" on stderr`);
  }

  /** Waits for `count` records of a type, and answers with the last of them. */
  async event(type: string, count = 1) {
    await this.until(() => this.events(type).length >= count, `the event ${type}`);
    return this.events(type)[count - 1];
  }

  async ended() {
    await this.until(() => this.code !== undefined, 'the end of the command');
    return this;
  }

  /** Tests the condition again whenever the command prints or records something. */
  async until(condition: () => unknown, what: string) {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    while (!condition()) {
      const never = () => assert.fail(`never came: ${what}\nstderr:\n${this.stderr}`);
      if (this.code !== undefined) never();
      await once(this.changes, 'change', { signal }).catch(never);
    }
  }

  /** Asserts its stdout and exit status. */
  gave(stdout: string, code = 0) {
    assert.deepEqual(
      { code: this.code, stdout: this.stdout },
      { code, stdout },
      `exit ${this.code}, stdout ${JSON.stringify(this.stdout.slice(0, 500))}\n${this.stderr}`,
    );
  }

  /** Asserts its exit status, and that stderr has these words and no stack trace. */
  failed(code: number, ...words: string[]) {
    assert.equal(this.code, code, `exit ${this.code}\n${this.stderr}`);
    for (const word of words)
      assert.ok(this.stderr.includes(word), `no "${word}" in\n${this.stderr}`);
    assert.doesNotMatch(this.stderr, /\n\s+at .*:\d+:\d+/);
  }
}
