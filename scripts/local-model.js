// Runs the test that needs a real model. llama.cpp and the model are fetched once, into .cache.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';

import { execa, execaNode } from 'execa';

const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const FILES = ['config.json', 'model.safetensors', 'tokenizer.json', 'tokenizer_config.json'];
const PINS = ['huggingface_hub==2.9.0', 'gguf==0.19.0'];
const CONVERTER = 'test/local-model/convert.py';

const cache = resolve('.cache/local-model');
const run = execa({ stdio: 'inherit' });
const server = `${cache}/llama/bin/llama-server`;
const recipe = createHash('sha256').update(MODEL).update(readFileSync(CONVERTER)).digest('hex');
const model = `${cache}/${recipe.slice(0, 12)}.gguf`;

async function installServer() {
  if (existsSync(server)) return;
  await run`micromamba create -q -y -p ${cache}/llama -c conda-forge llama.cpp=9222=cpu*`;
}

async function makeModel() {
  if (existsSync(model)) return;
  const work = `${cache}/work`;
  await run`python3 -m venv --clear ${work}`;
  await run`${work}/bin/pip install -q --disable-pip-version-check ${PINS}`;
  await run`${work}/bin/hf download --quiet ${MODEL} ${FILES} --local-dir ${work}/model`;
  await run`${work}/bin/python ${CONVERTER} ${work}/model ${work}/model.gguf`;
  renameSync(`${work}/model.gguf`, model);
  rmSync(work, { recursive: true });
}

await Promise.all([installServer(), makeModel()]);
const tests = await execaNode('scripts/test.js', ['test/local-model/llama.test.ts'], {
  env: { LLAMA_SERVER: server, LLAMA_MODEL: model },
  stdio: 'inherit',
  reject: false,
});
process.exitCode = tests.exitCode ?? 1;
