import assert from 'node:assert/strict';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

import type { Endpoint } from '../../src/ui/api/endpoint.js';
import { setTrust } from '../../src/ui/api/session.js';
import type { Running } from '../support/running.js';
import type { Stage, StartOptions } from '../support/stage.js';

/** `capdag ui` in a stage's folder, and a client of its API. */
export class Served {
  readonly origin: string;
  readonly token: string;

  constructor(
    readonly running: Running,
    readonly address: string,
  ) {
    const url = new URL(address);
    [this.origin, this.token] = [url.origin, url.hash.replace('#token=', '')];
  }

  static async start(stage: Stage, flags: string[] = [], options: StartOptions = {}) {
    const running = stage.spawn(['ui', '--port', '0', '--no-open', ...flags], options);
    return new Served(running, await running.line());
  }

  /** Unlike `fetch`, it can send any Host. A header that is undefined is left out. */
  send(method: string, path: string, body?: string, more: Record<string, string | undefined> = {}) {
    const all = {
      authorization: `Bearer ${this.token}`,
      'content-type': 'application/json',
      ...more,
    };
    const headers = Object.fromEntries(Object.entries(all).filter(([, value]) => value));
    return new Promise<{ status: number; headers; text: string }>((resolve, reject) =>
      request(this.origin, { method, path, headers, agent: false }, (response) => {
        const { statusCode: status, headers } = response;
        text(response).then((text) => resolve({ status: status!, headers, text }), reject);
      })
        .on('error', reject)
        .end(body),
    );
  }

  ask<Input>({ method, path }: Endpoint<Input, unknown>, input: Input, headers = {}) {
    return method === 'GET'
      ? this.send(method, `${path}?${new URLSearchParams(input as never)}`, undefined, headers)
      : this.send(method, path, JSON.stringify(input), headers);
  }

  /** Asserts that it succeeds. */
  async call<Input, Output>(endpoint: Endpoint<Input, Output>, input: Input): Promise<Output> {
    const { status, text } = await this.ask(endpoint, input);
    assert.equal(status, 200, `${text}\n${this.running.stderr}`);
    return JSON.parse(text);
  }

  async trusted() {
    await this.call(setTrust, { isTrusted: true });
    return this;
  }
}
