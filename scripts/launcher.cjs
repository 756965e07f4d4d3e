// Runs a program's scripts with V8's code cache, which halves the time that loading them takes.
// Node 20 keeps no such cache by itself. The build puts the scripts' names in place of SCRIPTS,
// and before all this whatever the program must do even earlier, as `early`.
/* global SCRIPTS, early */
const fs = require('node:fs');
const { Script } = require('node:vm');

const importMeta = {
  dirname: __dirname,
  // The first URL costs half a millisecond, and most runs need none.
  get url() {
    return require('node:url').pathToFileURL(__filename).href;
  },
};
const unread = SCRIPTS;
const chunks = new Map();
const loaded = new Map();

/** The `require` of the chunks: see chunk-script.js. A script is read once one of its chunks is wanted. */
function load(name) {
  if (!name.startsWith('./')) return require(name);
  while (!chunks.has(name)) {
    const given = run(`${__dirname}/${unread[0]}`)(
      importMeta,
      (specifier) => import(specifier),
      early,
    );
    for (const each in given) chunks.set(each, given[each]);
    unread.shift();
  }
  if (!loaded.has(name)) loaded.set(name, chunks.get(name)(load));
  return loaded.get(name);
}

function run(filename) {
  const cache = `${filename}.${process.version}-${process.arch}.cache`;
  const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
  const script = new Script(fs.readFileSync(filename, 'latin1'), { filename, cachedData });
  // The build has several runs add to the cache. Otherwise only the first one writes it.
  const isDue =
    cachedData === undefined || script.cachedDataRejected || process.env.CAPDAG_BUILDING;
  // A run that only prints its version, help or manifest would make a poor cache.
  if (isDue && !/^(-[hV]|(--)?help|--version|manifest)$/.test(process.argv[2] ?? ''))
    saveAtExit(script, cache);
  return script.runInThisContext();
}

let firstTag;

/** At the end, so that the cache holds the functions that a run really uses. */
function saveAtExit(script, cache) {
  const { cachedDataVersionTag } = require('node:v8');
  firstTag ??= cachedDataVersionTag();
  process.once('exit', () => {
    // V8's options have changed meanwhile, and the next start would refuse it.
    if (cachedDataVersionTag() !== firstTag) return;
    const draft = `${cache}.${process.pid}`;
    try {
      fs.accessSync(__dirname, fs.constants.W_OK);
      fs.writeFileSync(draft, script.createCachedData());
      fs.renameSync(draft, cache);
    } catch {
      // The folder is read-only or full, which costs only time.
      if (fs.existsSync(draft)) fs.rmSync(draft);
    }
  });
}

load('./main.js');
