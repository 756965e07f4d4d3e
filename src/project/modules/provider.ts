import { resolve } from 'node:path';

import type { Cap } from '../../caps/cap.js';
import type { Manifest } from '../../caps/manifest.js';
import { type Failure, usage } from '../../events/failure.js';
import { MAY_SEE_NAMES } from '../../execute/resume/code.js';
import { statIfExists } from '../../io/paths.js';
import {
  type FilesUsed,
  type Greeting,
  isPython,
  type LoadFailure,
} from '../../module-host/greeting.js';
import type { Command, ProcessGroup } from '../../process/group.js';
import type { Reaper } from '../../process/reaper.js';
import { launchChild, transportOf } from '../../relay/child.js';
import type { Transport, TransportEvents } from '../../relay/provider.js';
import { ManifestProbe } from '../manifest-probe.js';
import { ownCommand, type OwnPrograms } from '../own-programs.js';
import type { Code, CartridgeProvider } from '../provider.js';
import { spanInReport, spanOfFrame } from './error-span.js';

const HOST = 'module-host.cjs';
/**
 * Part of the key of every stored result of a module. Change it only when a function would be given,
 * or would give, other values than before, since that discards them all.
 */
const CALLING_CONVENTION = 'f9b31dccaaecc77f9f5718aac7db3bd663828d235b6ef2b06343120b29482c59';
const STDOUT_HINT = 'while it loads, a module must not write to stdout but through `console`';

/** A module in any language. The process that reported its caps is reused for the first launch. */
export class ModuleProvider implements CartridgeProvider {
  private constructor(
    readonly manifest: Manifest,
    readonly origin: string,
    private readonly path: string,
    private readonly command: Command,
    readonly filesUsed: FilesUsed,
    private readonly since: number,
    private readonly reaper: Reaper,
    private idle: IdleProcess | undefined,
  ) {}

  static async load(
    given: string,
    python: () => string,
    own: OwnPrograms,
    reaper: Reaper,
    signal?: AbortSignal,
  ): Promise<ModuleProvider> {
    if (!statIfExists(given)?.isFile()) {
      throw usage(
        `the module ${given} is not a file`,
        'give the path of a JavaScript, TypeScript or Python file',
      );
    }
    const [path, since] = [resolve(given), Date.now()];
    const probe = new ManifestProbe(given, reaper, signal);
    const words = isPython(path) ? [path, python()] : [path];
    const idle = new IdleProcess(await probe.start(ownCommand(own, HOST, ...words, '--greet')));
    try {
      // Python is where models are loaded.
      const line = await probe.read(idle.group, 'line', { hasTimeLimit: !isPython(path) });
      const greeting = probe.json(line, STDOUT_HINT) as Greeting;
      if ('failure' in greeting) throw await idle.explain(greeting.failure, probe);
      const manifest = probe.parse(greeting.manifest);
      const command = ownCommand(own, HOST, ...words);
      return new ModuleProvider(
        manifest,
        given,
        path,
        command,
        greeting.files,
        since,
        reaper,
        idle,
      );
    } catch (thrown) {
      await idle.kill();
      throw thrown;
    }
  }

  launch(events: TransportEvents): Promise<Transport> {
    const transport = this.idle?.adopt(events);
    this.idle = undefined;
    if (transport !== undefined) return Promise.resolve(transport);
    return launchChild(this.command, this.reaper, events);
  }

  async codeOf(cap: Cap): Promise<Code> {
    const { programCode } = await import('../code/coverage.js');
    const code = await programCode(cap, { entry: this.path, ...this.filesUsed, since: this.since });
    const { code_version: version, file_names: names } = cap.metadata;
    const versions = version === undefined ? (this.filesUsed.versions ?? []) : [];
    const text = [code.text, ...versions, ...(names ? [MAY_SEE_NAMES] : [])].join(' ');
    return { ...code, text, runtime: CALLING_CONVENTION };
  }

  async close(): Promise<void> {
    await this.idle?.kill();
  }
}

const MAX_STDERR_BYTES = 1 << 20;

/** A module's process before it is launched. What it prints is shown only if it is ever used. */
class IdleProcess {
  private stderr: Buffer = Buffer.alloc(0);
  private readonly keep = (bytes: Buffer): void => {
    this.stderr = Buffer.concat([this.stderr, bytes]).subarray(-MAX_STDERR_BYTES);
  };

  constructor(readonly group: ProcessGroup) {
    group.child.stderr.on('data', this.keep);
  }

  /** Undefined if the process has died meanwhile. */
  adopt(events: TransportEvents): Transport | undefined {
    const { child } = this.group;
    child.stderr.off('data', this.keep);
    for (const line of this.stderr.toString().split(/\r?\n/)) if (line !== '') events.stderr(line);
    const isAlive = child.exitCode === null && child.signalCode === null;
    return isAlive ? transportOf(this.group, events) : undefined;
  }

  async explain(
    { message, hint, place, isReported }: LoadFailure,
    probe: ManifestProbe,
  ): Promise<Failure> {
    this.group.child.stdout.resume();
    if (isReported) await this.group.closed;
    const at = spanInReport(this.stderr.toString()) ?? spanOfFrame(place);
    const [first = '', ...context] = message.trimEnd().split('\n');
    if (at === undefined && !isReported) context.push(...this.group.stderrTail());
    return probe.refusal(first, { context, hint, at });
  }

  async kill(): Promise<void> {
    this.group.signal('SIGKILL');
    this.group.child.stdout.resume();
    await this.group.closed;
  }
}
