// Runs a regular expression, and then two WebAssembly functions of which only one has a name.
const sized = (bytes) => [bytes.length, ...bytes];
const text = (string) => sized([...Buffer.from(string)]);
const section = (kind, ...bytes) => [kind, ...sized(bytes)];

// Counts its argument down to zero.
const body = sized([0, 0x03, 0x40, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b, 0x0b]);
const bytes = [
  ...[0, ...Buffer.from("asm"), 1, 0, 0, 0],
  ...section(1, 1, 0x60, 1, 0x7f, 0), // one type, which takes an i32
  ...section(3, 2, 0, 0), // two functions of that type
  ...section(7, 2, ...text("first"), 0, 0, ...text("second"), 0, 1), // exports
  ...section(10, 2, ...body, ...body),
  ...section(0, ...text("name"), ...section(1, 1, 0, ...text("count_down"))),
];
const { exports: wasm } = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(bytes)));

function repeat(work) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 100000) work();
}

const subject = "ab".repeat(500);
repeat(function search() {
  return /(a|b)+c\d/.test(subject);
});
repeat(function call_named() {
  wasm.first(1e6);
});
repeat(function call_nameless() {
  wasm.second(1e6);
});
