import { McpServer } from '@modelcontextprotocol/server';
import { toStandardJsonSchema } from '@valibot/to-json-schema';

import manifest from '../../package.json' with { type: 'json' };
import { cardOf } from './card.js';
import type { Tool } from './tools/tool.js';

export function mcpServerOf(tools: readonly Tool[]): McpServer {
  const server = new McpServer(
    { name: 'capdag', version: manifest.version },
    { instructions: cardOf() },
  );
  for (const tool of tools) {
    const { name, description, isReadOnly } = tool;
    // A tool checks its own arguments, and says more of a mistake than the server would.
    const standard = toStandardJsonSchema(tool.input)['~standard'];
    const inputSchema = { '~standard': { ...standard, validate: (value: unknown) => ({ value }) } };
    const annotations = { readOnlyHint: isReadOnly, ...(isReadOnly && { openWorldHint: false }) };
    server.registerTool(name, { description, inputSchema, annotations }, async (input, context) => {
      const { text, isError } = await tool.call(input, context.mcpReq.signal);
      return { content: [{ type: 'text', text }], isError };
    });
  }
  return server;
}
