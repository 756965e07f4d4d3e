import type { Emit } from '../events/events.js';
import { Host } from '../project/host.js';
import { printNote } from '../report/notes.js';
import type { CommandContext } from './commands/actions.js';
import { type CapFlags, hostOptionsOf } from '../command-line/flags.js';

/** Runs `work` with a `Host` for the current folder, and closes it afterwards. */
export async function withHost(
  { flags, printer }: CommandContext<CapFlags>,
  work: (host: Host, onEvent: Emit) => Promise<void>,
): Promise<void> {
  const onEvent: Emit = (event) => printNote(event, printer);
  const host = await Host.open({ ...hostOptionsOf(flags), onEvent });
  await work(host, onEvent).finally(() => host.close());
}
