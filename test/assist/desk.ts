import assert from 'node:assert/strict';
import type { TestContext } from 'node:test';

import { type ConsentRequest, toolsOf, Workspace, type WorkspaceOptions } from 'capdag/assist';

import { Stage } from '../support/stage.js';

/** The tools on a stage, with a user who gives `answer` to every question. */
export class Desk extends Stage {
  readonly asked: ConsentRequest[] = [];
  answer = true;
  readonly workspace: Workspace;

  constructor(t: TestContext, options: Partial<WorkspaceOptions> = {}) {
    super(t);
    const consent = async (request: ConsentRequest) => this.asked.push(request) > 0 && this.answer;
    this.workspace = new Workspace({ folder: this.dir, consent, ...options });
  }

  async call(name: string, input: unknown, isError = false) {
    const tool = toolsOf(this.workspace).find((each) => each.name === name)!;
    // The stage then sees what a call leaves behind.
    const { TMPDIR, CAPDAG_HOME } = process.env;
    Object.assign(process.env, { TMPDIR: this.tmp, CAPDAG_HOME: this.env.CAPDAG_HOME });
    const result = await tool.call(input);
    for (const [key, value] of Object.entries({ TMPDIR, CAPDAG_HOME })) {
      if (value === undefined) delete process.env[key];
      else process.env[key] = value;
    }
    assert.equal(result.isError, isError, result.text);
    return result.text;
  }

  refused(name: string, input: unknown) {
    return this.call(name, input, true);
  }
}
