function hot(x) {
  /* pad */
  for (let i = 0; i < 20000; i++) {
    x = ((((Math.imul(x, 31) + i) & 0xfffffff) % (i + 7)) + 1000003) % (i + 11); // HOT
  }
  return x;
}

function middle(x) {
  /* pad */
  return hot(x) + 1;
}

function outer(x) {
  /* pad */
  return middle(x) + 1;
}

globalThis.outer = outer;
