// piscina.js FILE: an ordered map of a trivial function on two threads.
import { readFileSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';

export default (line) => line.toUpperCase();

if (isMainThread) {
  const { Piscina } = await import('piscina');
  const options = { minThreads: 2, maxThreads: 2, concurrentTasksPerWorker: 64 };
  const pool = new Piscina({ filename: import.meta.url, ...options });
  const lines = readFileSync(process.argv[2], 'utf8').split('\n').slice(0, -1);
  for (let at = 0; at < lines.length; at += 4096) {
    const results = await Promise.all(lines.slice(at, at + 4096).map((line) => pool.run(line)));
    process.stdout.write(`${results.join('\n')}\n`);
  }
  await pool.destroy();
}
