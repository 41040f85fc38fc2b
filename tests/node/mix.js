// The lines of this file mean something else in inlined.js.
exports.mix = function mix(x, i) {
  return (((Math.imul(x, 31) + i) % 1000003) % 999983) % 999979; // HOT
};
