import { createInterface } from 'node:readline';

import { usage } from '../events/failure.js';
import type { OutputStream } from '../io/output-stream.js';

const MAX_BYTES = 64 << 10;

/** Asks twice at a terminal, without showing what is typed. Otherwise it is the first line of stdin. */
export async function askPassword(name: string, stderr: OutputStream): Promise<string> {
  const password = await (process.stdin.isTTY ? typed(name, stderr) : piped());
  if (password !== '') return password;
  throw usage('no password was given', 'type it at a terminal, or pipe it to stdin');
}

async function typed(name: string, stderr: OutputStream): Promise<string> {
  // It turns the terminal's echo off, and has no output to echo to itself.
  const reader = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  reader.on('SIGINT', () => {
    stderr.write('\n');
    process.stdin.setRawMode(false);
    process.kill(process.pid, 'SIGINT');
  });
  const lines = reader[Symbol.asyncIterator]();
  const ask = async (question: string): Promise<string> => {
    stderr.write(question);
    const line = await lines.next();
    stderr.write('\n');
    return line.done ? '' : line.value;
  };
  try {
    const password = await ask(`Password for ${name}: `);
    if (password === '' || password === (await ask('Again: '))) return password;
    throw usage('the two passwords differ');
  } finally {
    reader.close();
  }
}

async function piped(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk as Buffer]);
    if (bytes.includes('\n') || bytes.length > MAX_BYTES) break;
  }
  // The decoder drops a BOM.
  const line = new TextDecoder().decode(bytes).split(/\r?\n/, 1)[0]!;
  if (line.includes('\ufffd') || line.includes('\0')) throw usage('the password is not UTF-8 text');
  return line;
}
