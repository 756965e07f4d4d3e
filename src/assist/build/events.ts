import type { Reply, ToolCall } from '../models/model.js';
import type { ToolResult } from '../tools/tool.js';

/** What happens in a build, as plain data. All text in it may be a model's. */
export type BuildEvent =
  /** Comes before anything is sent. The model can read the `samples` and `files`, and no others. */
  | {
      readonly type: 'sending';
      readonly url: string;
      readonly model: string;
      readonly samples: readonly string[];
      readonly files: readonly string[];
      /** The project's other files. Its code can read them in a try, unless they are `omitted`. */
      readonly data: readonly string[];
      readonly omitted: readonly string[];
    }
  /** A piece of a reply, as it arrives. */
  | { readonly type: 'text'; readonly text: string }
  | { readonly type: 'reply'; readonly reply: Reply }
  | { readonly type: 'call'; readonly call: ToolCall }
  | { readonly type: 'result'; readonly call: ToolCall; readonly result: ToolResult }
  /** Why the model is asked to go on. */
  | { readonly type: 'notice'; readonly message: string }
  /** The user has asked for a change. */
  | { readonly type: 'change'; readonly text: string };
