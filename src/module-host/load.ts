import { readFileSync } from 'node:fs';
import { createRequire, register } from 'node:module';
import { pathToFileURL } from 'node:url';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';

/** Any import but one of Node's own modules. */
const IMPORTS = /(?<![.\w])(?:from|import)\s*(?:\/[/*]|['"](?!node:)|\((?!['"]node:))/;

interface Loaded {
  readonly exports: Readonly<Record<string, unknown>>;
  /** The files that loading it has read. */
  readonly files: readonly string[];
}

export async function load(path: string): Promise<Loaded> {
  // Hooks cost a thread, which takes half as long to start as the process did.
  const port = IMPORTS.test(readFileSync(path, 'utf8')) ? hook() : undefined;
  const exports = (await import(pathToFileURL(path).href)) as Loaded['exports'];
  const files = Object.keys(createRequire(path).cache);
  for (let each; port && (each = receiveMessageOnPort(port));) files.push(each.message as string);
  port?.close();
  return { exports, files };
}

function hook(): MessageChannel['port1'] {
  const { port1, port2 } = new MessageChannel();
  register(new URL('module-hooks.js', import.meta.url), { data: port2, transferList: [port2] });
  return port1;
}
