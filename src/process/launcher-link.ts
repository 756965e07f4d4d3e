import type { Socket } from 'node:net';

/* The messages to and from a launcher. `python/launcher.py` describes them. */

export function send(link: Socket, fields: readonly (string | Buffer)[]): void {
  let size = 0;
  for (const field of fields) size += 4 + Buffer.byteLength(field);
  const bytes = Buffer.allocUnsafe(4 + size);
  let at = bytes.writeUInt32BE(size);
  for (const field of fields) {
    const length =
      typeof field === 'string' ? bytes.write(field, at + 4) : field.copy(bytes, at + 4);
    at = bytes.writeUInt32BE(length, at) + length;
  }
  link.write(bytes);
}

export function onMessage(link: Socket, listener: (fields: Buffer[]) => void): void {
  let unread: Buffer = Buffer.alloc(0);
  link.on('data', (more: Buffer) => {
    unread = unread.length === 0 ? more : Buffer.concat([unread, more]);
    for (let end; unread.length >= 4 && unread.length >= (end = 4 + unread.readUInt32BE());) {
      const fields = [];
      for (let at = 4; at < end;)
        fields.push(unread.subarray(at + 4, (at += 4 + unread.readUInt32BE(at))));
      unread = unread.subarray(end);
      listener(fields);
    }
  });
}
