import type { ChildProcess } from 'node:child_process';

import { ignore } from '../async/waiting.js';
import { preambleOf } from './preamble.js';
import { withoutSecret } from './secret.js';

/**
 * A Node process that boots in parallel with this one, before it is known which cartridge it will
 * run. Until it is taken it needs no reaper, since it exits when its stdin closes.
 */
export class PrewarmedProcess {
  private readonly child: ChildProcess | undefined;
  private readonly inherited: readonly string[];
  private isTaken = false;
  private words: string | undefined;
  private gone: Promise<unknown> | undefined;

  /** `entry` is the build of `prewarmed-main.ts`. */
  constructor(entry: string) {
    const { spawn } = process.getBuiltinModule('node:child_process');
    const env = withoutSecret();
    this.inherited = Object.keys(env).filter((name) => env[name] !== undefined);
    try {
      this.child = spawn(process.execPath, [entry], { env, detached: true });
      this.child.on('error', ignore).stdin?.on('error', ignore);
    } catch {
      // Whatever is wrong will be reported when a cartridge is started the usual way.
    }
  }

  /** Makes the process continue as `node ...words` would. Only the first call has an effect. */
  become(words: readonly string[]): void {
    if (this.words === undefined) this.child?.stdin?.write(preambleOf(words));
    this.words ??= JSON.stringify(words);
  }

  /**
   * The process, if it can run this command. The caller notes it with the reaper, then calls
   * `become`.
   */
  takeFor(words: readonly string[]): ChildProcess | undefined {
    // A deploy file may since have named one of the inherited variables as the secret.
    if (!this.inherited.every((name) => name in process.env)) this.dismiss().catch(ignore);
    return this.words === undefined || this.words === JSON.stringify(words)
      ? this.take()
      : undefined;
  }

  /** Kills the process, unless it has been taken. */
  async dismiss(): Promise<void> {
    const child = this.take();
    if (child?.kill('SIGKILL')) this.gone = new Promise((resolve) => child.once('exit', resolve));
    await this.gone;
  }

  private take(): ChildProcess | undefined {
    const { child, isTaken } = this;
    this.isTaken = true;
    const isAlive =
      child?.pid !== undefined && child.exitCode === null && child.signalCode === null;
    return isAlive && !isTaken ? child : undefined;
  }
}
