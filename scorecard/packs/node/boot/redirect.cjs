// In a copy, installed packages are links, so one that finds the project from its own folder finds the user's.
// This makes it `require` the copy's modules instead.
const Module = require('module');
const { sep } = require('path');

const { SC_WORK_TREE: workTree, SC_COPY: copy } = process.env;

function moved(file) {
  if (typeof file !== 'string' || !file.startsWith(workTree + sep)) return file;
  const inside = file.slice(workTree.length);
  const isInstalled = inside.split(sep).some((name) => ['node_modules', '.yarn', '.sc'].includes(name));
  return isInstalled || file.startsWith(__dirname) ? file : copy + inside;
}

if (workTree && copy) {
  const resolve = Module._resolveFilename;
  Module._resolveFilename = function (request, ...rest) {
    return moved(resolve.call(this, moved(request), ...rest));
  };
}
