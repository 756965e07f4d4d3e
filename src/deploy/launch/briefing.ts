import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';

import * as v from 'valibot';

import { usage } from '../../events/failure.js';
import { DeployFile } from '../deploy-file.js';

const briefingShape = v.object({ secret: v.string(), text: v.string() });

/** The one line that `launch` writes to a group's stdin, where no other user can see it. */
export function briefingFor({ secret, text }: DeployFile): string {
  return `${JSON.stringify({ secret: secret.reveal(), text })}\n`;
}

/** The deploy file that `launch` has sent. `onEnd` is called when `launch` has gone. */
export async function readBriefing(
  stdin: Readable,
  path: string,
  onEnd: () => void,
): Promise<DeployFile> {
  const lines = createInterface({ input: stdin }).on('close', onEnd).on('error', onEnd);
  const line = await new Promise((resolve) => lines.once('line', resolve).once('close', resolve));
  const briefing = v.safeParse(v.pipe(v.string(), v.parseJson(), briefingShape), line);
  if (!briefing.success) throw usage('--attached is only for `capdag launch`');
  const file = new DeployFile(path, briefing.output.text);
  file.secret.set(briefing.output.secret);
  return file;
}
