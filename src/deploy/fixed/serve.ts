import type { Verdict } from '../../events/verdict.js';
import type { FixedGroup } from '../groups.js';
import type { ServeOptions } from '../connection.js';
import { listen, type LinkHandler } from './listen.js';
import { DriverSession } from './driver-session.js';

/** Serves this host's caps to each driver that comes. */
export async function serve(
  group: FixedGroup,
  options: ServeOptions,
): Promise<Verdict | undefined> {
  const host = await options.openHost();
  // Without `once`, each run loads the caps afresh, so that it sees edits made since the start.
  if (!options.once) await host.close();
  let reserved = options.once ? host : undefined;
  const handle: LinkHandler = (link, isRun) => {
    const own = isRun && reserved ? Promise.resolve(reserved) : options.openHost();
    if (isRun) reserved = undefined;
    return new DriverSession(link, own, options.offline ?? false).finish();
  };
  try {
    return await listen(group, options, handle);
  } finally {
    await reserved?.close();
  }
}
