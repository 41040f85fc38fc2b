function leaf(x) {
  for (let i = 0; i < 9999; i++) {
    x = (((((((x * 31 + i) % 1000003) * 7 + i) % 999983) * 5 + i) % 999979) * 3 + i) % 999961; // HOT
  }
  return x;
}

function middle() {
  const start = process.cpuUsage();
  for (let i = 0; process.cpuUsage(start).user < 200000; i++) leaf(i);
}

middle();
