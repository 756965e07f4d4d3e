// The program behind the test registry's cartridges. TOY_NAME says which one it is to be.
import { serve } from 'capdag/sdk';

const { TOY_NAME: name = 'toy', TOY_VERSION: version = '1.0.0' } = process.env;

const caps = {
  toy: {
    shout: (text) => `${text.toUpperCase()} ${version}`,
    pad: { args: { width: 4 }, run: (text, { width }) => text.padStart(width, '.') },
    ask: { run: (text, _, call) => call.peer('whisper', text) },
    draw: { in: 'media:ext=sketch', run: () => 'drawn' },
    first: { pool: 'solo', run: (text) => text },
  },
  older: { grid: (text) => `#${text}#` },
  other: { whisper: (text) => `(${text})` },
};

serve({ name, version, caps: caps[name], pools: { solo: 1 } });
