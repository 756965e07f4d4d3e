import { hash, randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';

import { Child } from '../../../assist/child.js';
import { Failure } from '../../../events/failure.js';
import { realPath } from '../../../io/paths.js';
import { Reaper } from '../../../process/reaper.js';
import { TRY_DEFAULTS, type Tried, type TryRequest } from '../../api/try.js';
import { type TrySpec, SPEC_FILE } from '../../try/format.js';
import { FinishedTry } from './finished-try.js';
import { Trace } from './trace.js';

const KEPT_TRIES = 6;
/** A try ends itself in time. It is killed only if it has not done so this much later. */
const GRACE_SECONDS = 15;
const STORE_LIMIT = '512M';

/** Makes a server's tries and keeps the latest, in a temporary folder that ends with the server. */
export class Tries {
  private readonly kept = new Map<string, FinishedTry>();
  private readonly going = new Set<Promise<unknown>>();
  private readonly closing = new AbortController();
  private readonly reaper = new Reaper();
  private temporary: string | undefined;

  constructor(private readonly project: string) {}

  /** The request's paths have been checked. */
  async run(request: TryRequest, signal: AbortSignal): Promise<Tried> {
    const folder = join(this.temporaryFolder(), randomUUID());
    const work = this.runIn(folder, request, AbortSignal.any([signal, this.closing.signal]));
    this.going.add(work);
    try {
      const finished = new FinishedTry(folder, await work);
      this.kept.set(basename(folder), finished);
      for (const [id, old] of [...this.kept].slice(0, -KEPT_TRIES)) {
        this.kept.delete(id);
        await remove(old.folder);
      }
      return { id: basename(folder), ...finished.summary() };
    } catch (thrown) {
      await remove(folder);
      throw thrown;
    } finally {
      this.going.delete(work);
    }
  }

  get(id: string): FinishedTry {
    const finished = this.kept.get(id);
    if (finished) return finished;
    const message = 'the values of this try are no longer kept';
    throw new Failure({ kind: 'NotFound', message, hint: 'try the machine again' });
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled(this.going);
    this.reaper.close();
    await this.reaper.ended();
  }

  private async runIn(folder: string, request: TryRequest, signal: AbortSignal): Promise<Trace> {
    const machine = hash('sha256', request.path);
    const storeFolder = join(this.temporaryFolder(), `results-${machine}`);
    if (request.isFresh) await remove(storeFolder);
    const { items = TRY_DEFAULTS.items, seconds = TRY_DEFAULTS.seconds } = request;
    const trySpec: TrySpec = { ...request, items, seconds, storeFolder };
    mkdirSync(folder);
    writeFileSync(join(folder, SPEC_FILE), JSON.stringify(trySpec));
    const env = { ...process.env, CAPDAG_RESULTS_LIMIT: STORE_LIMIT };
    const options = { folder: this.project, seconds: seconds + GRACE_SECONDS, signal };
    const { exit, stderr } = await Child.use(options, (child) =>
      child.run('ui-try.js', [folder], env),
    );
    if (exit === 0) return Trace.read(folder);
    const context = stderr.split('\n').slice(-20);
    throw new Failure({ kind: 'HostError', message: 'the try ended unexpectedly', context });
  }

  private temporaryFolder(): string {
    if (this.temporary === undefined) {
      this.temporary = realPath(mkdtempSync(join(tmpdir(), 'capdag-tries-')));
      this.reaper.removeIfKilled(this.temporary);
    }
    return this.temporary;
  }
}

function remove(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 3 });
}
