import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { test } from 'node:test';

import { holdsPrivateKey } from '../../src/project/registry/private-keys.js';
import { Stage } from '../support/stage.js';

const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const pem = privateKey.export({ format: 'pem', type: 'pkcs8' }).toString();
const publicPem = publicKey.export({ format: 'pem', type: 'spki' });
const locked = { cipher: 'aes-128-cbc', passphrase: 'test' };

const KEYS = {
  pem,
  'with CRLF and a BOM': `\ufeff${pem.replaceAll('\n', '\r\n')}`,
  'UTF-16': Buffer.from(`\ufeff${pem}`, 'utf16le'),
  'across two reads': '.'.repeat(2 ** 20 - 40) + pem,
  'encrypted, in a bundle': `${publicPem}${privateKey.export({ format: 'pem', type: 'sec1', ...locked })}`,
  'in JSON': JSON.stringify({ type: 'service_account', private_key: pem }),
  OpenSSH: pem.replaceAll('PRIVATE', 'OPENSSH PRIVATE'),
  PGP: pem.replaceAll('PRIVATE KEY', 'PGP PRIVATE KEY BLOCK'),
  PuTTY: 'PuTTY-User-Key-File-3: ssh-ed25519\n',
  minisign: 'untrusted comment: minisign encrypted secret key\nRWRT\n',
  age: `# created\nAGE-SECRET-KEY-1${'Q'.repeat(58)}\n`,
  JWK: JSON.stringify({ keys: [privateKey.export({ format: 'jwk' })] }),
  DER: privateKey.export({ format: 'der', type: 'sec1' }),
  'encrypted DER': privateKey.export({ format: 'der', type: 'pkcs8', ...locked }),
  'PKCS 12': Buffer.from('308204000201033082060b2a864886f70d010c0a0102', 'hex'),
};
const OTHERS = {
  empty: '',
  public: publicPem,
  'public DER': publicKey.export({ format: 'der', type: 'spki' }),
  'public JWK': JSON.stringify(publicKey.export({ format: 'jwk' })),
  'a reader of keys': `if (!text.startsWith('${pem.split('\n')[0]}')) throw new Error('no key');`,
  'a sample': `Set it like this:\n${pem.split('\n')[0]}\n...\n`,
  numbers: '0,1\n2,3\n',
};

test('private keys are told from other files, in all their usual forms', async (t) => {
  const stage = new Stage(t);
  stage.write({ ...KEYS, ...OTHERS });
  const found = [];
  for (const name of Object.keys({ ...KEYS, ...OTHERS })) {
    if (await holdsPrivateKey(stage.path(name))) found.push(name);
  }
  assert.deepEqual(found, Object.keys(KEYS));
});
