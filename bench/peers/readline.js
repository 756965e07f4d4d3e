// readline.js FILE: a line of text for each record of a JSON Lines file.
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';

let pending = '';
createInterface({ input: createReadStream(process.argv[2]) })
  .on('line', (line) => {
    const row = JSON.parse(line);
    pending += `${row.city} ${row.amount * 2}\n`;
    if (pending.length < 1 << 16) return;
    process.stdout.write(pending);
    pending = '';
  })
  .on('close', () => process.stdout.write(pending));
