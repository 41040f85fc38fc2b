def hot_leaf(x)
  i = 0
  while i < 20_000
    x = (x * 31 + i) & 0xfffff
    i += 1
  end
  x
end

hot_leaf(1) while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 0.5
puts Process.pid, RubyVM::YJIT.enabled?
