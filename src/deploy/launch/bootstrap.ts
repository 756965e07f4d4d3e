import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';

import * as v from 'valibot';

import { usage } from '../../events/failure.js';
import { DeployFile } from '../deploy-file.js';

const bootstrapShape = v.object({ key: v.string(), text: v.string(), machineFolder: v.string() });

interface BootstrapConfig {
  readonly file: DeployFile;
  /** Where the group looks for a `capdag.toml`, if it is given none. */
  readonly machineFolder: string;
}

/** The one line that `launch` writes to a group's stdin, where no other user can see it. */
export function bootstrapLine({ file, machineFolder }: BootstrapConfig, key: Buffer): string {
  return `${JSON.stringify({ key: key.toString('hex'), text: file.text, machineFolder })}\n`;
}

/** Reads that line. `onEnd` is called when stdin closes, which means that `launch` has gone. */
export async function readBootstrap(
  stdin: Readable,
  path: string,
  onEnd: () => void,
): Promise<BootstrapConfig> {
  const lines = createInterface({ input: stdin }).on('close', onEnd).on('error', onEnd);
  const line = await new Promise((resolve) => lines.once('line', resolve).once('close', resolve));
  const bootstrap = v.safeParse(v.pipe(v.string(), v.parseJson(), bootstrapShape), line);
  if (!bootstrap.success)
    throw usage('--attached is only for `capdag launch`, of the same version of capdag');
  const { key, text, machineFolder } = bootstrap.output;
  const file = new DeployFile(path, text);
  file.secret.adopt(Buffer.from(key, 'hex'));
  return { file, machineFolder };
}
