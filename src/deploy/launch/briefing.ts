import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';

import * as v from 'valibot';

import { usage } from '../../events/failure.js';
import { DeployFile } from '../deploy-file.js';

const briefingShape = v.object({ key: v.string(), text: v.string(), machineFolder: v.string() });

interface Briefing {
  readonly file: DeployFile;
  /** Where the group looks for a `capdag.toml`, if it is given none. */
  readonly machineFolder: string;
}

/** The one line that `launch` writes to a group's stdin, where no other user can see it. */
export function briefingFor({ file, machineFolder }: Briefing, key: Buffer): string {
  return `${JSON.stringify({ key: key.toString('hex'), text: file.text, machineFolder })}\n`;
}

/** Reads that line. `onEnd` is called when stdin closes, which means that `launch` has gone. */
export async function readBriefing(
  stdin: Readable,
  path: string,
  onEnd: () => void,
): Promise<Briefing> {
  const lines = createInterface({ input: stdin }).on('close', onEnd).on('error', onEnd);
  const line = await new Promise((resolve) => lines.once('line', resolve).once('close', resolve));
  const briefing = v.safeParse(v.pipe(v.string(), v.parseJson(), briefingShape), line);
  if (!briefing.success)
    throw usage('--attached is only for `capdag launch`, of the same version of capdag');
  const { key, text, machineFolder } = briefing.output;
  const file = new DeployFile(path, text);
  file.secret.adopt(Buffer.from(key, 'hex'));
  return { file, machineFolder };
}
