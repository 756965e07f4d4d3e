import Anthropic from '@anthropic-ai/sdk';

import { inputSchemaOf } from '../tools/tool.js';
import { type ModelEndpoint, failureAt } from './endpoint.js';
import {
  argumentsOf,
  estimatedTokens,
  type Instructions,
  type Model,
  NO_TEXT,
  type Reply,
  type ReplyOptions,
  type ModelInput,
} from './model.js';

const ENDINGS: Partial<Record<Anthropic.StopReason, Reply['ending']>> = {
  pause_turn: 'paused',
  max_tokens: 'truncated',
  model_context_window_exceeded: 'overflowed',
  refusal: 'refused',
};

/** A conversation over Anthropic's Messages. */
export class AnthropicModel implements Model {
  private readonly client: Anthropic;
  private readonly messages: Anthropic.MessageParam[] = [];

  constructor(
    private readonly endpoint: ModelEndpoint,
    private readonly instructions: Instructions,
  ) {
    const { url, key } = endpoint;
    // Without a key of any kind, the SDK would send a stored login to this address.
    const login =
      key?.variable === 'ANTHROPIC_AUTH_TOKEN'
        ? { authToken: key.value }
        : { apiKey: key?.value ?? 'none' };
    this.client = new Anthropic({ baseURL: url, logLevel: 'off', ...login });
  }

  async reply(turn: ModelInput, options: ReplyOptions): Promise<Reply> {
    const told = turn.results.map(({ id, text, isError }): Anthropic.ContentBlockParam => ({
      type: 'tool_result',
      tool_use_id: id,
      content: text,
      is_error: isError,
    }));
    if (turn.text !== undefined) told.push({ type: 'text', text: turn.text });
    if (told.length > 0) this.messages.push({ role: 'user', content: told });

    const { message, written } = await this.stream(options);
    const { content, stop_reason: reason, stop_details: details, usage } = message;
    const ending = (reason && ENDINGS[reason]) ?? 'complete';
    const text = content.map((block) => (block.type === 'text' ? block.text : '')).join('');
    const calls = content.flatMap((block, at) =>
      block.type === 'tool_use' && reason === 'tool_use'
        ? { id: block.id, name: block.name, arguments: written[at] || JSON.stringify(block.input) }
        : [],
    );
    const input =
      usage.input_tokens +
      (usage.cache_creation_input_tokens ?? 0) +
      (usage.cache_read_input_tokens ?? 0);
    const tokens = {
      input: input || estimatedTokens([this.instructions.system, this.messages]),
      output: usage.output_tokens || estimatedTokens(content),
    };
    // Thinking must come back untouched, but a call that gets no result must not come back at all.
    const isKept = calls.length > 0 || ending === 'paused';
    this.messages.push({
      role: 'assistant',
      content: isKept ? content.map(withObjectInput) : text.trim() || NO_TEXT,
    });
    return { text: details?.explanation ?? text, calls, ending, tokens };
  }

  /** `written` has each call's own JSON, since the SDK silently completes one that is unfinished. */
  private async stream({
    maxTokens,
    signal,
    onText,
  }: ReplyOptions): Promise<{ message: Anthropic.Message; written: string[] }> {
    const { system, tools } = this.instructions;
    const written: string[] = [];
    let soFar: Anthropic.Message | undefined;
    const request: Anthropic.MessageStreamParams = {
      model: this.endpoint.model,
      max_tokens: maxTokens,
      cache_control: { type: 'ephemeral' },
      system,
      messages: this.messages,
      tools: tools.map((tool) => ({
        name: tool.name,
        description: tool.description,
        input_schema: inputSchemaOf(tool),
      })),
    };
    try {
      const message = await this.client.messages
        .stream(request, { signal })
        .on('text', (text) => onText(text))
        .on('streamEvent', (event, snapshot) => {
          soFar = snapshot;
          if (event.type === 'content_block_delta' && event.delta.type === 'input_json_delta')
            written[event.index] = (written[event.index] ?? '') + event.delta.partial_json;
        })
        .finalMessage();
      return { message, written };
    } catch (thrown) {
      signal.throwIfAborted();
      // The SDK gives up at arguments that it cannot parse, which the model can be told to mend.
      const isUnparsed = (thrown as Error).cause instanceof SyntaxError;
      if (isUnparsed && soFar?.content.at(-1)?.type === 'tool_use') {
        const content = soFar.content.map((block, at): Anthropic.ContentBlock => {
          if (block.type !== 'tool_use') return block;
          const input = argumentsOf({ arguments: written[at] ?? '' }) ?? {};
          return { type: 'tool_use', id: block.id, name: block.name, caller: block.caller, input };
        });
        return { message: { ...soFar, content, stop_reason: 'tool_use' }, written };
      }
      throw failureAt(this.endpoint, thrown, !(thrown instanceof Anthropic.APIConnectionError));
    }
  }
}

/** The history is refused if the arguments of a call are anything else. */
function withObjectInput(block: Anthropic.ContentBlock): Anthropic.ContentBlock {
  if (block.type !== 'tool_use') return block;
  return { ...block, input: argumentsOf({ arguments: JSON.stringify(block.input) }) ?? {} };
}
