// Node loads this before a step of the watched run. It logs the functions that were called, and each claimed exception
// that was thrown. A session in the same thread answers at once, and the program goes on when a listener returns.
const { appendFileSync } = require('fs');
const { Session } = require('inspector');
const { fileURLToPath } = require('url');

const { VERIDOR_WATCH, VERIDOR_WATCH_LOG } = process.env;
// A proof of concept may change any global, or pollute the prototype of every object.
const { stringify } = JSON;
const settings = JSON.parse(VERIDOR_WATCH);
// The debugger is not told when the stack overflows. Fewer calls than this cannot fill it.
const CALLS_TO_OVERFLOW = 1000;
const [session, paths, sources, logged] = [new Session(), new Map(), new Map(), new Set()];

function log(record) {
  const line = stringify(record) + '\n';
  if (!logged.has(line)) appendFileSync(VERIDOR_WATCH_LOG, line);
  logged.add(line);
}

function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (error, result) => (error ? log('lost') : (answer = result)));
  return answer;
}

function placeOfOffset(scriptId, name, offset) {
  if (!sources.has(scriptId)) sources.set(scriptId, ask('Debugger.getScriptSource', { scriptId }).scriptSource);
  const lines = sources.get(scriptId).slice(0, offset).split('\n');
  return { function: name || '<anonymous>', path: paths.get(scriptId), line: lines.length, column: lines.pop().length + 1 };
}

// Logs the calls since the last time, unless a module was loaded meanwhile: its own code may have made them.
function logCalls() {
  const scripts = ask('Profiler.takePreciseCoverage').result.filter(({ scriptId }) => paths.has(scriptId));
  const calls = scripts.flatMap(({ scriptId, functions }) =>
    functions.map(({ functionName, ranges }) => ({ scriptId, name: functionName, ...ranges[0] })),
  );
  const made = calls.filter(call => call.count > 0);
  const count = made.reduce((sum, call) => sum + call.count, 0);
  if (settings.exceptions.includes('RangeError') && count >= CALLS_TO_OVERFLOW) log('lost');
  const own = made.filter(call => !settings.inputs.includes(paths.get(call.scriptId)));
  if (own.some(call => call.startOffset === 0 && !call.name)) return;
  for (const call of own) log({ called: placeOfOffset(call.scriptId, call.name, call.startOffset) });
}

function logException({ className, description = '' }, frames) {
  const [, name, message] = /^([\w$]*)[^:\n]*:? ?(.*)/.exec(description);
  const type = settings.exceptions.find(type => type === name || type === className);
  if (!type) return;
  const places = frames.slice(0, 100).map(({ functionName, location }) => ({
    function: functionName || '<anonymous>',
    path: paths.get(location.scriptId) || 'node:',
    line: location.lineNumber + 1,
    column: location.columnNumber + 1,
  }));
  log({ raised: { heading: `${type}: ${message}`, places } });
}

session.connect();
session.on('Debugger.scriptParsed', ({ params: { scriptId, url } }) => {
  const path = url.startsWith('file://') ? fileURLToPath(url) : url;
  if (!path.startsWith('/') || path === __filename) return;
  paths.set(scriptId, path);
  if (!settings.inputs.includes(path)) return;
  // Stopping once at each place in the reporter's script parts what it loads from what it calls.
  const found = ask('Debugger.getPossibleBreakpoints', { start: { scriptId, lineNumber: 0, columnNumber: 0 } });
  for (const location of found ? found.locations : []) session.post('Debugger.setBreakpoint', { location });
});
session.on('Debugger.paused', ({ params: { reason, data, callFrames, hitBreakpoints = [] } }) => {
  if (reason === 'exception' || reason === 'promiseRejection') logException(data || {}, callFrames);
  for (const breakpointId of hitBreakpoints) ask('Debugger.removeBreakpoint', { breakpointId });
  if (hitBreakpoints.length > 0) logCalls();
});
ask('Profiler.enable');
ask('Profiler.startPreciseCoverage', { callCount: true });
ask('Debugger.enable');
if (settings.exceptions.length > 0) ask('Debugger.setPauseOnExceptions', { state: 'all' });
process.on('exit', logCalls);
log('started');
