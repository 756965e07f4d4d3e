import type { Verdict } from '../../events/verdict.js';
import type { FixedGroup } from '../groups.js';
import type { Serving } from '../site.js';
import { listen, type Visitor } from './listen.js';
import { Visit } from './visit.js';

/** Serves this host's caps to each driver that comes. */
export async function serve(group: FixedGroup, serving: Serving): Promise<Verdict | undefined> {
  const host = await serving.openHost();
  // Without `once`, each run loads the caps afresh, so that it sees edits made since the start.
  if (!serving.once) await host.close();
  let reserved = serving.once ? host : undefined;
  const visit: Visitor = (link, isRun) => {
    const own = isRun && reserved ? Promise.resolve(reserved) : serving.openHost();
    if (isRun) reserved = undefined;
    return new Visit(link, own, serving.offline ?? false).finish();
  };
  try {
    return await listen(group, serving, visit);
  } finally {
    await reserved?.close();
  }
}
