import { type Manifest, parseManifest } from '../caps/manifest.js';
import { Failure, type FailureFacts, toFailure } from '../events/failure.js';
import { type Command, describeEnding, ProcessGroup } from '../process/group.js';
import type { Reaper } from '../process/reaper.js';

const MAX_BYTES = 1 << 24;
const MAX_SECONDS = 15;
/** Node has already named the file and line above these. */
const NODE_TRACE = /^\s+at |^Node\.js v/;
const NOT_JSON_HINT =
  'given the argument `manifest`, a cartridge prints its manifest and nothing else';

/**
 * Starts a program to learn its manifest, with a limit on time and size. This is on the start-up
 * path and must kill a whole process group, so it does not use execa, which is slow to load and
 * signals only the child.
 */
export class ManifestProbe {
  constructor(
    private readonly name: string,
    private readonly reaper: Reaper,
    private readonly signal?: AbortSignal,
  ) {}

  /** Runs `PROGRAM manifest`. */
  async manifestOf(command: Command): Promise<Manifest> {
    const group = await this.start({ ...command, args: [...command.args, 'manifest'] });
    group.child.stdin.end();
    return this.parse(this.json(await this.read(group, 'all'), NOT_JSON_HINT));
  }

  start(command: Command): Promise<ProcessGroup> {
    return ProcessGroup.start(command, this.reaper).catch((thrown) => {
      const { code, message } = toFailure(thrown);
      const hint = code === 'EACCES' ? 'make it executable: chmod +x' : undefined;
      throw this.refusal(message, { hint });
    });
  }

  /** Reads the program's whole output, or only its first line, after which it keeps running. */
  async read(
    group: ProcessGroup,
    part: 'all' | 'line',
    { hasTimeLimit = true } = {},
  ): Promise<string> {
    const { signal } = this;
    const { stdout } = group.child;
    const parts: Buffer[] = [];
    let size = 0;
    let problem: string | undefined;
    const giveUp = (why: string): void => {
      problem ??= why;
      group.signal('SIGKILL');
    };
    const line = new Promise<undefined>((resolve) => {
      stdout.on('data', function take(bytes: Buffer) {
        size += bytes.length;
        if (size > MAX_BYTES) return giveUp('its manifest is larger than 16 MiB');
        parts.push(bytes);
        if (part === 'all' || !bytes.includes('\n')) return;
        stdout.off('data', take).pause();
        resolve(undefined);
      });
    });
    const late = (): void => giveUp(`it did not tell its caps within ${MAX_SECONDS} s`);
    const timer = hasTimeLimit ? setTimeout(late, MAX_SECONDS * 1000) : undefined;
    signal?.addEventListener('abort', late);
    if (signal?.aborted) late();
    const ending = await Promise.race([line, group.closed]);
    clearTimeout(timer);
    signal?.removeEventListener('abort', late);
    signal?.throwIfAborted();
    if (ending && (part === 'line' || ending.how !== 'exited' || ending.status !== 0)) {
      problem ??= `asked for its caps, it ${describeEnding(ending)}`;
    }
    const context = group.stderrTail().filter((each) => !NODE_TRACE.test(each));
    if (problem !== undefined) throw this.refusal(problem, { context });
    return new TextDecoder().decode(Buffer.concat(parts));
  }

  json(text: string, hint: string): unknown {
    try {
      return JSON.parse(text);
    } catch (thrown) {
      throw this.refusal(`its manifest is not JSON: ${(thrown as Error).message}`, { hint });
    }
  }

  parse(manifest: unknown): Manifest {
    try {
      return parseManifest(manifest);
    } catch (thrown) {
      throw this.refusal((thrown as Error).message, { kind: 'InvalidManifest' });
    }
  }

  refusal(problem: string, facts: Partial<FailureFacts> = {}): Failure {
    const message = `cannot use ${this.name}: ${problem}`;
    return new Failure({ kind: 'CartridgeUnavailable', class: 'environment', ...facts, message });
  }
}
