import { Host } from '../project/host.js';
import { Notes } from '../report/notes.js';
import type { Errand } from './commands/assign.js';
import { type CapFlags, hostOptionsOf } from './flags.js';

/** Lends a command the caps of the current folder. */
export async function withHost(
  { flags, voice }: Errand<CapFlags>,
  work: (host: Host) => Promise<void>,
): Promise<void> {
  const notes = new Notes(voice);
  const host = await Host.open({ ...hostOptionsOf(flags), onEvent: (event) => notes.read(event) });
  await work(host).finally(() => host.close());
}
