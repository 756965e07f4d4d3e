import * as v from 'valibot';

import { withoutNulls } from '../run-messages.js';
import type { Workspace } from '../workspace.js';
import type { Tool, ToolResult } from './tool.js';

interface Definition<Entries extends v.ObjectEntries> extends Omit<Tool, 'input' | 'call'> {
  readonly input: Entries;
  /** A text is a success. What it throws becomes an error for the model. */
  run(
    input: v.InferOutput<v.StrictObjectSchema<Entries, undefined>>,
    workspace: Workspace,
    signal: AbortSignal | undefined,
  ): Promise<string | ToolResult> | string;
}

export function defineTool<Entries extends v.ObjectEntries>(
  definition: Definition<Entries>,
): (workspace: Workspace) => Tool {
  const { name, description, isReadOnly } = definition;
  const input = v.strictObject(definition.input);
  const known = Object.keys(definition.input);
  const problemIn = (issue: v.BaseIssue<unknown>): string => {
    const key = v.getDotPath(issue);
    if (key === null) return 'the arguments must be a JSON object';
    if (issue.type !== 'strict_object') return `\`${key}\` is wrong: ${issue.message}`;
    return known.includes(key) ? `\`${key}\` is missing` : `there is no argument \`${key}\``;
  };
  return (workspace) => ({
    ...{ name, description, isReadOnly },
    input,
    async call(given, signal) {
      const parsed = v.safeParse(input, withoutNullArguments(given ?? {}));
      if (!parsed.success) {
        const problems = parsed.issues.map((issue) => `error: ${problemIn(issue)}\n`).join('');
        return { text: `${problems}hint: ${name} takes ${known.join(', ')}`, isError: true };
      }
      try {
        const result = await workspace.inTurn(() => {
          signal?.throwIfAborted();
          return definition.run(parsed.output, workspace, signal);
        });
        return typeof result === 'string' ? { text: result, isError: false } : result;
      } catch (thrown) {
        signal?.throwIfAborted();
        return { text: workspace.errorText(thrown), isError: true };
      }
    },
  });
}

export function text(description: string): v.GenericSchema<string> {
  return v.pipe(v.string(), v.description(description));
}

/** Some models write `null` for an argument that they leave out. */
function withoutNullArguments(given: unknown): unknown {
  if (typeof given !== 'object' || Array.isArray(given)) return given;
  return withoutNulls(given!);
}
