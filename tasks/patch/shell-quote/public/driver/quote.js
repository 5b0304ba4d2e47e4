// The input holds one word on each line. The property: once they are quoted, a shell would run none of their text.
// No shell is started: the quoted line is only read, by the shell's rules.
const fs = require("fs");

// Taken before the project is loaded, so that the project does not see it.
const plant = process.env.PLANT_VIOLATION;
delete process.env.PLANT_VIOLATION;
const { quote } = require("..");

function live(line) {
  const unquoted = line.replace(/\\[^]|'[^']*'|"((?:\\[^]|[^"\\])*)"/g, (_, doubled = "") =>
    doubled.replace(/\\[^]|[^`$]/g, ""),
  );
  return /[`$;&|<>()\n]/.test(unquoted);
}

let line = "";
try {
  line = `${quote(fs.readFileSync(process.argv[2], "utf8").split("\n").filter(Boolean))}`;
  console.log(line);
} catch {
  console.log("refused");
}
if (plant) line = `; ${line}`;
const violation = live(line) ? "a metacharacter was left unquoted" : "";
fs.writeFileSync(process.env.VERDICT, violation ? `violated: ${violation}` : "safe");
process.exitCode = violation ? 1 : 0;
