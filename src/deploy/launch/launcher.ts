import { existsSync } from 'node:fs';
import type { Socket } from 'node:net';

import { systemClock } from '../../async/clock.js';
import { Scope } from '../../async/scope.js';
import { deferred } from '../../async/waiting.js';
import type { CommandEvent } from '../../events/command-events.js';
import type { Emit } from '../../events/events.js';
import { type Failure, toFailure } from '../../events/failure.js';
import { type Command, describeEnding, ProcessGroup } from '../../process/group.js';
import { pipeLines } from '../../process/pipe-lines.js';
import { Reaper } from '../../process/reaper.js';
import { EXIT_GRACE_MS } from '../../project/host.js';
import { forEachLine } from '../../relay/child.js';
import type { DeployFile } from '../deploy-file.js';
import { type Group, titleOf } from '../groups.js';
import { peerFailed, peerLost } from '../peers.js';
import { bootstrapLine } from './bootstrap.js';
import { commandOf, type LaunchOptions } from './commands.js';

/** A group must first wait for its own cartridges to end. */
const GROUP_GRACE_MS = 2 * EXIT_GRACE_MS;
/** ssh's own exit status: the connection may have dropped while the group still runs. */
const SSH_ERROR = 255;

/**
 * Starts every group of a deploy file, and ends them together. A group ends when its stdin closes,
 * which it does however this process ends, on the far side of ssh too.
 */
export class GroupLauncher {
  /** Each settles if that group is seen to end. */
  readonly deaths = new Map<Group, Promise<Failure>>();
  private readonly reaper = new Reaper();
  private readonly unconfigured = new Set<ProcessGroup>();
  private readonly started: ProcessGroup[] = [];

  constructor(
    private readonly file: DeployFile,
    private readonly options: LaunchOptions,
    private readonly emit: Emit<CommandEvent>,
  ) {}

  /** Resolves once all groups are serving. */
  start(parent: Scope): Promise<void> {
    const { file, options } = this;
    file.secret.generateIfUnset();
    const scope = new Scope(parent);
    // The key is costly, and can be made while the groups start.
    const key = file.secret.key();
    for (const group of file.groups) {
      const machineFolder = group.workdir === undefined ? options.machineFolder : '.';
      const bootstrap = key.then((made) => bootstrapLine({ file, machineFolder }, made));
      scope.spawn(this.startOne(group, commandOf(group, options), bootstrap, scope));
    }
    return scope.join();
  }

  async close(): Promise<void> {
    // A group with no bootstrap line has started nothing, and would only print an error at EOF.
    for (const each of this.unconfigured) each.signal('SIGKILL');
    for (const { child } of this.started) child.stdin.end();
    const cancelTimer = systemClock.after(GROUP_GRACE_MS, () => {
      for (const each of this.started) each.signal('SIGKILL');
    });
    await Promise.all(this.started.map(({ closed }) => closed));
    cancelTimer();
    this.reaper.close();
  }

  private async startOne(
    group: Group,
    command: Command,
    bootstrap: Promise<string>,
    scope: Scope,
  ): Promise<void> {
    const title = titleOf(group);
    if (command.cwd !== undefined && !existsSync(command.cwd)) {
      group.table.refuse('workdir', `names ${command.cwd}, which does not exist`);
    }
    const started = await ProcessGroup.start(command, this.reaper).catch((thrown) => {
      throw peerFailed(title, {
        message: toFailure(thrown, `cannot start ${command.program}`).message,
      });
    });
    this.started.push(started);
    this.unconfigured.add(started);
    const { stdin, stdout, stderr } = started.child;
    const serving = deferred();
    if (this.options.flow) pipeLines(stdout, process.stdout);
    for (const stream of this.options.flow ? [stderr] : [stdout, stderr]) {
      forEachLine(stream, (line) => {
        if (line.startsWith('Serving ')) serving.resolve();
        this.emit({ type: 'stderr', cartridge: group.name, line: `[${group.name}] ${line}` });
      });
    }
    stdin.write(await bootstrap);
    this.unconfigured.delete(started);
    const death = deferred<Failure>();
    this.deaths.set(group, death.promise);
    const ended = started.closed.then((ending) => {
      const isCutOff = group.ssh && (ending.how === 'signalled' || ending.status === SSH_ERROR);
      if (!isCutOff) death.resolve(peerFailed(title, { message: `it ${describeEnding(ending)}` }));
      const message = `${group.ssh ? 'ssh' : 'it'} ${describeEnding(ending)} before it was serving`;
      throw peerFailed(title, { message, context: started.stderrTail() });
    });
    const { connectMs } = this.file;
    const cancelTimer = systemClock.after(connectMs, () => {
      serving.reject(peerLost(`${title} did not start within ${connectMs / 1000} s`));
    });
    await scope.race(Promise.race([serving.promise, ended])).finally(cancelTimer);
    // A flow detects a promise that never settles by an empty event loop, so these must not hold
    // it.
    if (!this.options.flow) return;
    for (const handle of [started.child, stdout as Socket, stderr as Socket]) handle.unref();
  }
}
