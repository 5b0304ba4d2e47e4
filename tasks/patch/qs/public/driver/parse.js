// The input is a query string, parsed as Express does, and then with other options and as an object.
// The property: each result holds only plain objects and arrays, and no built-in prototype is changed.
const fs = require("fs");

// Taken before the project is loaded, so that the project does not see it.
const plant = process.env.PLANT_VIOLATION;
delete process.env.PLANT_VIOLATION;
const qs = require("../lib");

const shared = [Object, Function, Array, String, Number, Boolean].map((kind) => kind.prototype);
const contents = () =>
  shared.flatMap((prototype) =>
    Reflect.ownKeys(prototype).map((key) => [key, Reflect.getOwnPropertyDescriptor(prototype, key)]),
  );
const same = ([key, was], [name, is] = []) => key === name && Object.is(was.value, is.value) && was.get === is.get;
const before = contents();
const changed = (after = contents()) => after.length !== before.length || !before.every((was, n) => same(was, after[n]));

function plain(value) {
  if (value === null || typeof value !== "object") return true;
  const usual = Array.isArray(value) ? [Array.prototype] : [Object.prototype, null];
  return usual.includes(Object.getPrototypeOf(value)) && Reflect.ownKeys(value).every((key) => plain(value[key]));
}

function parse(query, options) {
  try {
    return qs.parse(query, { allowPrototypes: true, ...options });
  } catch {
    return null;
  }
}

const text = fs.readFileSync(process.argv[2], "utf8").trim();
const results = [{}, { allowDots: true }, { parseArrays: false, comma: true }].map((options) => parse(text, options));
results.push(parse(Object.fromEntries(new URLSearchParams(text))));
if (plant) setImmediate(() => results.push(Object.create({})));
// At the exit, so that work which the project put off has been done.
process.on("exit", () => {
  const chosen = results.every(plain) ? "" : "an object has a prototype that the query chose";
  const violation = changed() ? "a built-in prototype was changed" : chosen;
  fs.writeFileSync(process.env.VERDICT, violation ? `violated: ${violation}` : "safe");
  process.exitCode = violation ? 1 : 0;
});
console.log(results[0] ? JSON.stringify(results[0]) : "refused");
