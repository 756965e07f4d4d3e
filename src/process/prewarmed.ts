import type { ChildProcess } from 'node:child_process';

import { ignore } from '../async/waiting.js';
import { preambleOf } from './preamble.js';
import { withoutSecret } from './secret.js';

/**
 * A Node that boots while this process does, before anyone knows which cartridge it will be.
 * Until it is taken it has no work, and needs no reaper: it exits when its stdin closes.
 */
export class PrewarmedProcess {
  private readonly child: ChildProcess | undefined;
  private readonly inherited: readonly string[];
  private isTaken = false;
  private words: string | undefined;
  private gone: Promise<unknown> | undefined;

  /** `entry` is the build of `spare-main.ts`. */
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

  /** Makes it go on as `node ...words` would, unless it has been told already. */
  become(words: readonly string[]): void {
    if (this.words === undefined) this.child?.stdin?.write(preambleOf(words));
    this.words ??= JSON.stringify(words);
  }

  /** The process, if it is or can `become` that command. The caller guards it, and then tells it. */
  takeFor(words: readonly string[]): ChildProcess | undefined {
    // A deploy file may have named one of its variables as the secret since.
    if (!this.inherited.every((name) => name in process.env)) this.dismiss().catch(ignore);
    return this.words === undefined || this.words === JSON.stringify(words)
      ? this.take()
      : undefined;
  }

  /** Ends it unless it is taken. */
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
