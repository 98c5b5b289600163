// Times fff, an indexed search library, in its own process: node fff.mjs INSTALLED TREE < [[kind, pattern], ...]
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [installed, tree] = process.argv.slice(2);
const home = `${installed}/node_modules/@ff-labs/fff-node`;
const { main } = JSON.parse(readFileSync(`${home}/package.json`));
const { FileFinder } = await import(pathToFileURL(`${home}/${main}`));

const finder = FileFinder.create({ basePath: tree }).value;
await finder.waitForIndexReady(120_000);
const whole = { pageSize: 100_000, maxFileSize: 1 << 30, maxMatchesPerFile: 1 };
const timed = JSON.parse(readFileSync(0)).map(([kind, pattern]) => {
  const start = performance.now();
  const { items } = {
    glob: () => finder.glob(`**/${pattern}`, whole),
    literal: () => finder.grep(pattern, { ...whole, mode: "plain", smartCase: false }),
    "any case": () => finder.grep(pattern.toLowerCase(), { ...whole, mode: "plain", smartCase: true }),
    regex: () => finder.grep(pattern, { ...whole, mode: "regex", smartCase: false }),
  }[kind]().value;
  return { ms: performance.now() - start, files: items.length };
});
console.log(JSON.stringify(timed));
finder.destroy();
