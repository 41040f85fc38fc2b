def hot_leaf(x)
  i = 0
  while i < 20_000
    x = (x * 31 + i) & 0xfffff
    i += 1
  end
  x
end

def cpu_time = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

finish = cpu_time + 0.3
hot_leaf(1) while cpu_time < finish
puts Process.pid, RubyVM::YJIT.enabled?
