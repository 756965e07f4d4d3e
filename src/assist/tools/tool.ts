import { toJsonSchema } from '@valibot/to-json-schema';
import type * as v from 'valibot';

/** What a model is told of a tool, and what it may call. */
export interface Tool {
  readonly name: string;
  readonly description: string;
  readonly input: v.GenericSchema<Record<string, unknown>>;
  /** It changes no file and runs none of the project's code. */
  readonly isReadOnly: boolean;
  /** Never rejects for a mistake of the model's, arguments of the wrong form included. */
  call(input: unknown, signal?: AbortSignal): Promise<ToolResult>;
}

/** The same call on the same files gives the same text, so that a replay can compare it. */
export interface ToolResult {
  readonly text: string;
  readonly isError: boolean;
}

/** The JSON Schema of a tool's arguments. */
export function inputSchemaOf({ input }: Tool): { type: 'object'; [key: string]: unknown } {
  const schema = toJsonSchema(input, { errorMode: 'ignore' });
  delete schema.$schema;
  return { ...schema, type: 'object' };
}
