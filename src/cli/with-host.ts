import type { Emit } from '../events/events.js';
import { Host } from '../project/host.js';
import { Notes } from '../report/notes.js';
import type { Errand } from './commands/assign.js';
import { type CapFlags, hostOptionsOf } from './flags.js';

/** Lends a command the caps of the current folder. */
export async function withHost(
  { flags, voice }: Errand<CapFlags>,
  work: (host: Host, onEvent: Emit) => Promise<void>,
): Promise<void> {
  const notes = new Notes(voice);
  const onEvent: Emit = (event) => notes.read(event);
  const host = await Host.open({ ...hostOptionsOf(flags), onEvent });
  await work(host, onEvent).finally(() => host.close());
}
