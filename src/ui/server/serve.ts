import { once } from 'node:events';
import type { Server } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';

import { createAdaptorServer } from '@hono/node-server';

import { type Failure, toFailure } from '../../events/failure.js';
import type { SchedulerLog } from '../../schedule/scheduler.js';
import { appOf } from './app.js';
import { Project } from './project.js';
import { routesOf } from './routes.js';
import type { Site } from './site.js';

const USUAL_PORT = 7420;

interface UiOptions {
  readonly site: Site;
  /** Whether the address has a token, which lets an admin in without an account. */
  readonly hasToken: boolean;
  /** Whether the address goes to a log, which others may read. */
  readonly isLogged: boolean;
  readonly port?: number | undefined;
  /** Told of defects, which the client sees as a 500. */
  readonly onError: (failure: Failure) => void;
  readonly schedulerLog: SchedulerLog;
}

interface UiServer {
  /** Any token is in its fragment, which a browser sends to no server. */
  readonly address: string;
  oneTimeAddress(): string;
  close(): Promise<void>;
}

/** Serves the project in the current folder. */
export async function serveUi({
  site,
  hasToken,
  isLogged,
  port,
  onError,
  schedulerLog,
}: UiOptions): Promise<UiServer> {
  const project = new Project(process.cwd(), schedulerLog);
  const [{ access }, { host, tls }] = [project, site];
  const app = appOf(routesOf(project), project, site, onError);
  const server = createAdaptorServer({
    fetch: app.fetch,
    overrideGlobalObjects: false,
    ...(tls && { createServer, serverOptions: tls }),
  }) as Server;
  await listen(server, host, port ?? USUAL_PORT).catch((failure: Failure) => {
    // Others rely on the address of a shared page.
    if (port === undefined && !site.isShared && failure.code === 'EADDRINUSE')
      return listen(server, host, 0);
    throw failure;
  });
  const origin = site.origin((server.address() as AddressInfo).port);
  project.origin = origin;
  project.startSchedules();
  return {
    address: hasToken ? `${origin}/#token=${access.newPrintedToken(isLogged)}` : `${origin}/`,
    oneTimeAddress: () => (hasToken ? `${origin}/#code=${access.newCode()}` : `${origin}/`),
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
    throw toFailure(thrown, `cannot listen on port ${port}`).with({
      hint: 'give another --port or --host',
    });
  }
}
