import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import type { TestContext } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

import { guard } from './guard.js';
import { Running } from './running.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CAPDAG = join(ROOT, 'bin/capdag.js');
/** Flags that add the caps of puppet.mjs. */
export const PUPPET = ['--dev-bin', join(ROOT, 'test/support/puppet.mjs')];

export interface StartOptions {
  /** A pipe that stays open, or bytes to pipe in. The default is /dev/null. */
  readonly stdin?: 'open' | { readonly piped: string | Buffer };
  readonly env?: NodeJS.ProcessEnv;
}

/**
 * A scratch folder in which the built command runs, with a CAPDAG_HOME and a TMPDIR of its own.
 * When the test ends, it fails if a process or a temporary file is left.
 */
export class Stage {
  readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'capdag-test-')));
  /** The current folder of every command. */
  readonly dir = join(this.root, "it's a $dir");
  readonly tmp = join(this.root, 'tmp');
  readonly env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    LANG: 'C.UTF-8',
    CAPDAG_HOME: join(this.root, 'home'),
    TMPDIR: this.tmp,
  };
  private readonly started: Running[] = [];

  constructor(t: TestContext) {
    for (const name of [
      this.dir,
      this.tmp,
      join(this.root, 'events'),
      join(this.root, 'node_modules'),
    ]) {
      fs.mkdirSync(name);
    }
    // Lets a cartridge that a test writes import `capdag/sdk`.
    fs.symlinkSync(ROOT, join(this.root, 'node_modules/capdag'));
    t.after(() => this.close());
  }

  path(name: string) {
    return join(this.dir, name);
  }

  write(files: Record<string, string | Buffer>) {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(this.path(name)), { recursive: true });
      fs.writeFileSync(this.path(name), content);
    }
  }

  read(name: string) {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  fifo(name: string) {
    execFileSync('mkfifo', [this.path(name)]);
    return this.path(name);
  }

  /** The text of every file below a folder, hidden ones too. */
  files(folder = 'out') {
    const base = this.path(folder);
    const entries = fs.existsSync(base)
      ? fs.readdirSync(base, { recursive: true, withFileTypes: true })
      : [];
    const paths = entries
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
    return Object.fromEntries(
      paths.sort().map((path) => [relative(base, path), fs.readFileSync(path, 'utf8')]),
    );
  }

  /** Starts `capdag run m.machine ARGS`, with its events recorded. */
  start(machine: string, args: string[] = [], options: StartOptions = {}) {
    this.write({ 'm.machine': machine });
    return this.spawn(['run', 'm.machine', '--events', this.eventsFile, ...args], options);
  }

  run(machine: string, args: string[] = [], options: StartOptions = {}) {
    return this.start(machine, args, options).ended();
  }

  /** Starts `capdag ARGS`. */
  spawn(args: string[], options: StartOptions = {}) {
    return this.launch(process.execPath, [CAPDAG, ...args], options);
  }

  command(args: string[], options: StartOptions = {}) {
    return this.spawn(args, options).ended();
  }

  /** Starts a line of bash, in which `capdag` is the command and `$EVENTS` its events file. */
  shell(line: string, options: StartOptions = {}) {
    const env = { NODE: process.execPath, CAPDAG, EVENTS: this.eventsFile, ...options.env };
    const script = `set -o pipefail; capdag() { "$NODE" "$CAPDAG" "$@"; }; ${line}`;
    return this.launch('bash', ['--norc', '-c', script], { ...options, env });
  }

  /** The same on a pseudo-terminal: `stdout` has all that is shown, and `send` types. */
  terminal(line: string, options: StartOptions = {}) {
    const env = { TERM: 'xterm', LINE: `stty cols 80 rows 24; ${line}`, ...options.env };
    const script = 'export -f capdag; SHELL=$BASH script -qec "$LINE" /dev/null';
    return this.shell(script, { stdin: 'open', env });
  }

  /** Lets the puppet's `hold` answer for this text. */
  release(text: string) {
    fs.writeFileSync(join(this.root, `released ${text}`), '');
  }

  /** The processes that the commands started and that still run. It needs Linux's /proc. */
  survivors() {
    const pids = fs.existsSync('/proc')
      ? fs.readdirSync('/proc').filter((name) => /^\d+$/.test(name))
      : [];
    return pids.map(Number).filter((pid) => {
      try {
        return fs
          .readFileSync(`/proc/${pid}/environ`, 'utf8')
          .includes(`=${this.env.CAPDAG_HOME}\0`);
      } catch {
        return false;
      }
    });
  }

  /** Waits for what no event announces, such as the clearing up after a SIGKILL. */
  async eventually(condition: () => unknown) {
    for (let tries = 0; tries < 1000; tries++) {
      if (condition()) return true;
      await setTimeout(10);
    }
    return false;
  }

  private get eventsFile() {
    return join(this.root, 'events', String(this.started.length));
  }

  private launch(program: string, args: string[], { stdin, env }: StartOptions) {
    const child = spawn(program, args, {
      cwd: this.dir,
      env: { ...this.env, ...env },
      stdio: [stdin ? 'pipe' : 'ignore', 'pipe', 'pipe'],
      detached: true,
    });
    guard(child);
    const running = new Running(child, this.eventsFile);
    this.started.push(running);
    if (typeof stdin === 'object') running.closeStdin(stdin.piped);
    return running;
  }

  private async close() {
    for (const { child } of this.started) {
      if (child.exitCode === null && child.signalCode === null) kill(-child.pid!);
      for (const stream of child.stdio) stream?.destroy();
    }
    let leftovers = [];
    await this.eventually(() => {
      leftovers = [...this.survivors(), ...fs.readdirSync(this.tmp)];
      return leftovers.length === 0;
    });
    if (leftovers.length > 0) for (const pid of this.survivors()) kill(pid);
    // Unlike `rmSync`, it copes with names that are not UTF-8.
    execFileSync('rm', ['-rf', this.root]);
    assert.deepEqual(leftovers, [], 'a process or a temporary file was left');
  }
}

/** It may have ended since it was last looked at. */
function kill(pid: number) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch (thrown) {
    if (thrown.code !== 'ESRCH') throw thrown;
  }
}
