// The licences of the packages that are bundled, which must go wherever their code does.
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

const PACKAGE = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

/** Packages that name their author only at the top of their code. */
const AUTHORS = { 'react-compiler-runtime': 'Meta Platforms, Inc. and affiliates.' };

/** For a package that only names its licence. */
function standardNotice(name, license, author = AUTHORS[name]) {
  if (license === 'Unlicense') return 'Its authors have placed it in the public domain.';
  if (license !== 'MIT' || !author) throw new Error(`${name} is bundled, and has no licence file`);
  const own = readFileSync('LICENSE', 'utf8').trim();
  return own.replace(/^Copyright .*/m, `Copyright (c) ${author.name ?? author}`);
}

function noticesFor(builds) {
  const outputs = builds.flatMap(({ metafile }) => Object.values(metafile.outputs));
  const sources = outputs.flatMap(({ inputs }) => Object.keys(inputs));
  const folders = new Set(sources.flatMap((path) => PACKAGE.exec(path) ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license, author } = JSON.parse(
      readFileSync(`${folder}/package.json`, 'utf8'),
    );
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
    const texts = files.map((file) => readFileSync(`${folder}/${file}`, 'utf8').trim());
    if (texts.length === 0) texts.push(standardNotice(name, license, author));
    return `==== ${name} ${version} (${license}) ====\n\n${texts.join('\n\n')}\n`;
  });
  return `This software includes code from these packages.\n\n${notices.join('\n')}`;
}

/**
 * `builds` are esbuild's results. The file `copied` is handed out alone, so it gets notices too.
 */
export function writeNotices(builds, copied) {
  writeFileSync('dist/NOTICES.txt', noticesFor(builds));
  const own = builds.filter(({ metafile }) => copied in metafile.outputs);
  const text = `${readFileSync('LICENSE', 'utf8')}\n${noticesFor(own)}`;
  appendFileSync(copied, `\n${text.replace(/^/gm, '// ')}\n`);
}
