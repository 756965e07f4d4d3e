import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';

import type { CommandEvent } from '../events/command-events.js';
import type { Emit } from '../events/events.js';
import { toFailure, usage } from '../events/failure.js';
import type { RunArgumentLedger } from '../execute/ledger.js';
import { namesStdin } from '../io/byte-source.js';
import { statIfExists } from '../io/paths.js';
import { drain, type ItemStream } from '../values/item-stream.js';
import { linesOf } from '../values/lines.js';
import { ReadableFeed } from '../values/readable-feed.js';
import {
  type ArgumentSetting,
  type ArgumentContext,
  parseArgument,
  settingsOf,
  updatesFor,
} from './arguments.js';

export function requireFifo(path: string): void {
  if (statIfExists(path)?.isFIFO()) return;
  throw usage(`--control needs a FIFO, and ${path} is none`, 'make one with `mkfifo`');
}

/** Sets arguments from a FIFO's lines until the scope is cancelled. A bad line is only reported. */
export async function readControl(
  path: string,
  ledger: RunArgumentLedger,
  context: ArgumentContext,
  emit: Emit<CommandEvent>,
): Promise<void> {
  const lines = linesAt(path);
  context.scope.onCancel(() => lines.close());
  await drain(lines, async (items) => {
    for (const item of items) {
      const line = item.bytes().toString();
      if (line.trim() !== '') await applyLine(line, ledger, context, emit);
    }
  });
}

async function applyLine(
  line: string,
  ledger: RunArgumentLedger,
  context: ArgumentContext,
  emit: Emit<CommandEvent>,
): Promise<void> {
  let setting: ArgumentSetting | undefined;
  try {
    setting = settingsOf({ args: [parseArgument(line, '--control')] })[0]!;
    if ('path' in setting.value && namesStdin(setting.value.path))
      throw usage('--control cannot read stdin');
    const updates = await updatesFor([setting], ledger.plan.machine, context);
    const [outcome] = ledger.apply(updates);
    emit({
      type: 'argument',
      step: updates[0]!.step.name,
      option: setting.option,
      outcome: outcome!,
    });
  } catch (thrown) {
    const { step, option } = setting ?? {};
    emit({ type: 'argument', step, option, outcome: 'refused', failure: toFailure(thrown) });
  }
}

function linesAt(path: string): ItemStream {
  try {
    // Opened for writing too, so that the FIFO does not end when a writer closes it.
    const fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
    return linesOf(new ReadableFeed(new Socket({ fd, readable: true, writable: false }), path));
  } catch (thrown) {
    throw toFailure(thrown, `cannot read ${path}`);
  }
}
