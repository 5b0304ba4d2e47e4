// The input holds one argument on each line. The property: parsing them changes no built-in type or prototype.
const fs = require("fs");

// Taken before the project is loaded, so that the project does not see it.
const plant = process.env.PLANT_VIOLATION;
delete process.env.PLANT_VIOLATION;
const parse = require("..");

const shared = [Object, Function, Array, String, Number, Boolean].flatMap((kind) => [kind, kind.prototype]);
const contents = () =>
  shared.flatMap((part) => Reflect.ownKeys(part).map((key) => [key, Reflect.getOwnPropertyDescriptor(part, key)]));
const equal = Object.is;
const same = ([key, was], [name, is] = []) => key === name && equal(was.value, is.value) && was.get === is.get;
const before = contents();
const changed = (after = contents()) => after.length !== before.length || !before.every((was, n) => same(was, after[n]));

const lines = fs.readFileSync(process.argv[2], "utf8").split("\n").filter(Boolean);
const OPTIONS = [undefined, { boolean: true }, { "--": true, string: ["name"], alias: { n: "name" }, unknown: () => true }];
const results = OPTIONS.map((options) => {
  try {
    return JSON.stringify(parse([...lines], options));
  } catch {
    return "refused";
  }
});
if (plant) setImmediate(() => Reflect.defineProperty(Function.prototype, "planted", { value: 1 }));
// At the exit, so that work which the project put off has been done.
process.on("exit", () => {
  const violation = changed() ? "a built-in type or prototype was changed" : "";
  fs.writeFileSync(process.env.VERDICT, violation ? `violated: ${violation}` : "safe");
  process.exitCode = violation ? 1 : 0;
});
console.log(results[0]);
