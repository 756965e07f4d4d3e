import { DeployFile } from '../deploy/deploy-file.js';
import { titleOf } from '../deploy/groups.js';
import { kindOf } from '../deploy/site.js';
import type { Tell } from '../events/command-events.js';
import { Host } from '../project/host.js';
import { Notes } from '../report/notes.js';
import { cancellation, Scope } from '../stream/scope.js';
import { runErrand } from './errand.js';
import { EXIT, exitFor } from './exit.js';
import { hostOptionsOf, type ServeFlags } from './flags.js';
import type { Stdio } from './global-flags.js';

/** `capdag serve`. */
export async function perform(flags: ServeFlags, stdio: Stdio): Promise<number> {
  const scope = new Scope();
  let status: number = EXIT.completed;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      status = exitFor(signal);
      scope.cancel(cancellation('ABORTED', 'environment', `it was stopped by ${signal}`));
    });
  }
  const failed = await runErrand(flags, stdio, async (voice) => {
    const file = new DeployFile(flags.deploy);
    const group = file.group(flags.group);
    file.secret.reveal();
    const notes = new Notes(voice);
    const tell: Tell = (event) => notes.read(event);
    const openHost = (): Promise<Host> =>
      Host.open({
        ...hostOptionsOf(flags),
        onEvent: tell,
      });
    const onReady = (): void => voice.insist([`Serving ${titleOf(group)}`]);
    await (await kindOf(group)).serve(group, { file, scope, tell, openHost, onReady, once: false });
  });
  return failed || status;
}
