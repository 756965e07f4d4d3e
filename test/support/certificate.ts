import { execFileSync } from 'node:child_process';

import type { Stage } from './stage.js';

/** Writes a self-signed cert.pem and its key.pem. `names` is as in `DNS:a.example,IP:127.0.0.1`. */
export function certify(stage: Stage, names: string) {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext subjectAltName=${names} -out cert.pem -keyout key.pem`;
  execFileSync('openssl', request.split(' '), { cwd: stage.dir, stdio: 'pipe' });
}
