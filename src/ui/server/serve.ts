import { once } from 'node:events';
import type { Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';

import { createAdaptorServer } from '@hono/node-server';

import { type Failure, toFailure, usage } from '../../events/failure.js';
import { appOf } from './app.js';
import { Project } from './project.js';
import { routesOf } from './routes.js';

const USUAL_PORT = 7420;
const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|::1)$/;

export interface UiOptions {
  readonly host?: string | undefined;
  readonly port?: number | undefined;
  /** Told of defects, which the client sees as a 500. */
  readonly onError: (failure: Failure) => void;
}

export interface UiServer {
  /** With the token in its fragment, which a browser sends to no server. */
  readonly address: string;
  oneTimeAddress(): string;
  close(): Promise<void>;
}

/** Serves the project in the current folder. */
export async function serveUi({ host = '127.0.0.1', port, onError }: UiOptions): Promise<UiServer> {
  if (!LOOPBACK.test(host)) throw usage(`${host} is not a loopback address`);
  const project = new Project(process.cwd());
  const { access, trust } = project;
  const app = appOf(routesOf(project), access, trust, onError);
  const server = createAdaptorServer({ fetch: app.fetch, overrideGlobalObjects: false }) as Server;
  await listen(server, host, port ?? USUAL_PORT).catch((failure: Failure) => {
    if (port === undefined && failure.code === 'EADDRINUSE') return listen(server, host, 0);
    throw failure;
  });
  const origin = `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  project.origin = origin;
  return {
    address: `${origin}/#token=${access.token}`,
    oneTimeAddress: () => `${origin}/#code=${access.newCode()}`,
    async close() {
      server.close().closeAllConnections();
      await project.close();
    },
  };
}

async function listen(server: Server, host: string, port: number): Promise<void> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (thrown) {
    throw toFailure(thrown, `cannot listen on port ${port}`).with({ hint: 'give another --port' });
  }
}
